# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.sync.listReposByCollection",
    models="atcontract.generated.models.com.atproto.sync.list_repos_by_collection",
    output="application/json",
    pages="repos",
    accepts=[
        v.only_required(params={"collection": "com.example.record"}),
        v.optional("cursor", "text"),
        v.optional("limit", 1),
        v.at_default("limit", 500),
        v.at_minimum("limit", 1),
        v.at_maximum("limit", 2000),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.missing("collection"),
        v.bad_format("collection", "nsid"),
        v.wrong_type("limit", "integer"),
        v.fraction("limit"),
        v.below_minimum("limit", 1),
        v.above_maximum("limit", 2000),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
