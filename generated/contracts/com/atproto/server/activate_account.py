# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.server.activateAccount",
    models="atcontract.generated.models.com.atproto.server.activate_account",
    accepts=[
        v.only_required(),
    ],
    rejects=[
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
