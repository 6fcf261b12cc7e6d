# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.repo.getRecord",
    models="atcontract.generated.models.com.atproto.repo.get_record",
    output="application/json",
    errors=[
        "RecordNotFound",
    ],
    accepts=[
        v.only_required(params={"collection": "com.example.record", "repo": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa", "rkey": "a"}),
        v.optional("cid", "bafyreigbtj4x7ip5legnfznufuopl4sg4knzc2cof6duas4b3q2fy6swua"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.bad_format("cid", "cid"),
        v.missing("collection"),
        v.bad_format("collection", "nsid"),
        v.missing("repo"),
        v.bad_format("repo", "at-identifier"),
        v.missing("rkey"),
        v.bad_format("rkey", "record-key"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
