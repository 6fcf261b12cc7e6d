# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.repo.deleteRecord",
    models="atcontract.generated.models.com.atproto.repo.delete_record",
    input="application/json",
    output="application/json",
    errors=[
        "InvalidSwap",
    ],
    accepts=[
        v.only_required(body={"collection": "com.example.record", "repo": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa", "rkey": "a"}),
        v.optional("swapCommit", "bafyreigbtj4x7ip5legnfznufuopl4sg4knzc2cof6duas4b3q2fy6swua"),
        v.optional("swapRecord", "bafyreigbtj4x7ip5legnfznufuopl4sg4knzc2cof6duas4b3q2fy6swua"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.missing("collection"),
        v.null("collection"),
        v.wrong_type("collection", "string"),
        v.bad_format("collection", "nsid"),
        v.missing("repo"),
        v.null("repo"),
        v.wrong_type("repo", "string"),
        v.bad_format("repo", "at-identifier"),
        v.missing("rkey"),
        v.null("rkey"),
        v.wrong_type("rkey", "string"),
        v.bad_format("rkey", "record-key"),
        v.null("swapCommit"),
        v.wrong_type("swapCommit", "string"),
        v.bad_format("swapCommit", "cid"),
        v.null("swapRecord"),
        v.wrong_type("swapRecord", "string"),
        v.bad_format("swapRecord", "cid"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.missing_body(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
