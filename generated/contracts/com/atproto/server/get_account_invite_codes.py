# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.server.getAccountInviteCodes",
    models="atcontract.generated.models.com.atproto.server.get_account_invite_codes",
    output="application/json",
    errors=[
        "DuplicateCreate",
    ],
    accepts=[
        v.only_required(),
        v.optional("createAvailable", False),
        v.at_default("createAvailable", True),
        v.boolean("createAvailable", True),
        v.optional("includeUsed", False),
        v.at_default("includeUsed", True),
        v.boolean("includeUsed", True),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("createAvailable", "boolean"),
        v.wrong_type("includeUsed", "boolean"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
