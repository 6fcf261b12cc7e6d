# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.sync.getRecord",
    models="atcontract.generated.models.com.atproto.sync.get_record",
    output="application/vnd.ipld.car",
    errors=[
        "RecordNotFound",
        "RepoDeactivated",
        "RepoNotFound",
        "RepoSuspended",
        "RepoTakendown",
    ],
    accepts=[
        v.only_required(params={"collection": "com.example.record", "did": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa", "rkey": "a"}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.missing("collection"),
        v.bad_format("collection", "nsid"),
        v.missing("did"),
        v.bad_format("did", "did"),
        v.missing("rkey"),
        v.bad_format("rkey", "record-key"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
