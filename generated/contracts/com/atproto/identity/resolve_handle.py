# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.identity.resolveHandle",
    models="atcontract.generated.models.com.atproto.identity.resolve_handle",
    output="application/json",
    errors=[
        "HandleNotFound",
    ],
    accepts=[
        v.only_required(params={"handle": "nobody.example"}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.missing("handle"),
        v.bad_format("handle", "handle"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
