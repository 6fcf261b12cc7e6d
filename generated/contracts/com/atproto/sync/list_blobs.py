# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.sync.listBlobs",
    models="atcontract.generated.models.com.atproto.sync.list_blobs",
    output="application/json",
    pages="cids",
    errors=[
        "RepoDeactivated",
        "RepoNotFound",
        "RepoSuspended",
        "RepoTakendown",
    ],
    accepts=[
        v.only_required(params={"did": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"}),
        v.optional("cursor", "text"),
        v.optional("limit", 1),
        v.at_default("limit", 500),
        v.at_minimum("limit", 1),
        v.at_maximum("limit", 1000),
        v.optional("since", "3jzfcijpj2z2a"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.missing("did"),
        v.bad_format("did", "did"),
        v.wrong_type("limit", "integer"),
        v.fraction("limit"),
        v.below_minimum("limit", 1),
        v.above_maximum("limit", 1000),
        v.bad_format("since", "tid"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
