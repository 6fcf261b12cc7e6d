# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.sync.getBlob",
    models="atcontract.generated.models.com.atproto.sync.get_blob",
    output="*/*",
    errors=[
        "BlobNotFound",
        "RepoDeactivated",
        "RepoNotFound",
        "RepoSuspended",
        "RepoTakendown",
    ],
    accepts=[
        v.only_required(params={"cid": "bafyreigbtj4x7ip5legnfznufuopl4sg4knzc2cof6duas4b3q2fy6swua", "did": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.missing("cid"),
        v.bad_format("cid", "cid"),
        v.missing("did"),
        v.bad_format("did", "did"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
