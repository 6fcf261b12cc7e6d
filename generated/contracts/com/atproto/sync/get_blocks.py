# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.sync.getBlocks",
    models="atcontract.generated.models.com.atproto.sync.get_blocks",
    output="application/vnd.ipld.car",
    errors=[
        "BlockNotFound",
        "RepoDeactivated",
        "RepoNotFound",
        "RepoSuspended",
        "RepoTakendown",
    ],
    accepts=[
        v.only_required(params={"cids": ["bafyreigbtj4x7ip5legnfznufuopl4sg4knzc2cof6duas4b3q2fy6swua"], "did": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"}),
        v.item("cids/0", "bafyreigbtj4x7ip5legnfznufuopl4sg4knzc2cof6duas4b3q2fy6swua"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.missing("cids"),
        v.bad_format("cids/0", "cid"),
        v.missing("did"),
        v.bad_format("did", "did"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
