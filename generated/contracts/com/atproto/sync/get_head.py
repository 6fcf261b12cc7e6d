# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.sync.getHead",
    models="atcontract.generated.models.com.atproto.sync.get_head",
    deprecated=True,
    output="application/json",
    errors=[
        "HeadNotFound",
    ],
    accepts=[
        v.only_required(params={"did": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.missing("did"),
        v.bad_format("did", "did"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
