# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.repo.listRecords",
    models="atcontract.generated.models.com.atproto.repo.list_records",
    output="application/json",
    pages="records",
    accepts=[
        v.only_required(params={"collection": "com.example.record", "repo": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"}),
        v.optional("cursor", "text"),
        v.optional("limit", 1),
        v.at_default("limit", 50),
        v.at_minimum("limit", 1),
        v.at_maximum("limit", 100),
        v.optional("reverse", False),
        v.boolean("reverse", True),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.missing("collection"),
        v.bad_format("collection", "nsid"),
        v.wrong_type("limit", "integer"),
        v.fraction("limit"),
        v.below_minimum("limit", 1),
        v.above_maximum("limit", 100),
        v.missing("repo"),
        v.bad_format("repo", "at-identifier"),
        v.wrong_type("reverse", "boolean"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
