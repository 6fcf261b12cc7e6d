# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.label.queryLabels",
    models="atcontract.generated.models.com.atproto.label.query_labels",
    output="application/json",
    pages="labels",
    accepts=[
        v.only_required(params={"uriPatterns": ["text"]}),
        v.optional("cursor", "text"),
        v.optional("limit", 1),
        v.at_default("limit", 50),
        v.at_minimum("limit", 1),
        v.at_maximum("limit", 250),
        v.optional("sources", ["did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"]),
        v.item("sources/0", "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"),
        v.item("uriPatterns/0", "text"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("limit", "integer"),
        v.fraction("limit"),
        v.below_minimum("limit", 1),
        v.above_maximum("limit", 250),
        v.bad_format("sources/0", "did"),
        v.missing("uriPatterns"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
