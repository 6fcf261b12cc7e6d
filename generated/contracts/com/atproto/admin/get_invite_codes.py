# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.admin.getInviteCodes",
    models="atcontract.generated.models.com.atproto.admin.get_invite_codes",
    output="application/json",
    pages="codes",
    accepts=[
        v.only_required(),
        v.optional("cursor", "text"),
        v.optional("limit", 1),
        v.at_default("limit", 100),
        v.at_minimum("limit", 1),
        v.at_maximum("limit", 500),
        v.optional("sort", "recent"),
        v.at_default("sort", "recent"),
        v.known_value("sort", "recent"),
        v.known_value("sort", "usage"),
        v.unknown_value("sort", "unlisted"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("limit", "integer"),
        v.fraction("limit"),
        v.below_minimum("limit", 1),
        v.above_maximum("limit", 500),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
