# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.server.deleteSession",
    models="atcontract.generated.models.com.atproto.server.delete_session",
    errors=[
        "ExpiredToken",
        "InvalidToken",
    ],
    accepts=[
        v.only_required(),
    ],
    rejects=[
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
