# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.temp.checkSignupQueue",
    models="atcontract.generated.models.com.atproto.temp.check_signup_queue",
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
