# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.identity.resolveIdentity",
    models="atcontract.generated.models.com.atproto.identity.resolve_identity",
    output="application/json",
    errors=[
        "DidDeactivated",
        "DidNotFound",
        "HandleNotFound",
    ],
    accepts=[
        v.only_required(params={"identifier": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.missing("identifier"),
        v.bad_format("identifier", "at-identifier"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
