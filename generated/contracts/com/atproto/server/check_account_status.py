# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.server.checkAccountStatus",
    models="atcontract.generated.models.com.atproto.server.check_account_status",
    output="application/json",
    accepts=[
        v.only_required(),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
