# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.repo.listMissingBlobs",
    models="atcontract.generated.models.com.atproto.repo.list_missing_blobs",
    output="application/json",
    pages="blobs",
    accepts=[
        v.only_required(),
        v.optional("cursor", "text"),
        v.optional("limit", 1),
        v.at_default("limit", 500),
        v.at_minimum("limit", 1),
        v.at_maximum("limit", 1000),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("limit", "integer"),
        v.fraction("limit"),
        v.below_minimum("limit", 1),
        v.above_maximum("limit", 1000),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
