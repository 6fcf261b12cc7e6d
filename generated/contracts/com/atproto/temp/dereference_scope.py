# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.temp.dereferenceScope",
    models="atcontract.generated.models.com.atproto.temp.dereference_scope",
    output="application/json",
    errors=[
        "InvalidScopeReference",
    ],
    accepts=[
        v.only_required(params={"scope": "text"}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.missing("scope"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
