# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.repo.importRepo",
    models="atcontract.generated.models.com.atproto.repo.import_repo",
    input="application/vnd.ipld.car",
    accepts=[
        v.only_required(),
    ],
    rejects=[
        v.wrong_method(),
        v.wrong_content_type(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
