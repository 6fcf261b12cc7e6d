# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.admin.searchAccounts",
    models="atcontract.generated.models.com.atproto.admin.search_accounts",
    output="application/json",
    pages="accounts",
    accepts=[
        v.only_required(),
        v.optional("cursor", "text"),
        v.optional("email", "text"),
        v.optional("limit", 1),
        v.at_default("limit", 50),
        v.at_minimum("limit", 1),
        v.at_maximum("limit", 100),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("limit", "integer"),
        v.fraction("limit"),
        v.below_minimum("limit", 1),
        v.above_maximum("limit", 100),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
