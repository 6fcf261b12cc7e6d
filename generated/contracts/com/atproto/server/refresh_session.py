# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.server.refreshSession",
    models="atcontract.generated.models.com.atproto.server.refresh_session",
    output="application/json",
    errors=[
        "AccountTakedown",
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
