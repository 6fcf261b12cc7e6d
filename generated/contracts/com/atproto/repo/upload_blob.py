# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.repo.uploadBlob",
    models="atcontract.generated.models.com.atproto.repo.upload_blob",
    input="*/*",
    output="application/json",
    accepts=[
        v.only_required(),
    ],
    rejects=[
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
