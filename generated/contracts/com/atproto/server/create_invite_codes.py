# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.server.createInviteCodes",
    models="atcontract.generated.models.com.atproto.server.create_invite_codes",
    input="application/json",
    output="application/json",
    accepts=[
        v.only_required(body={"codeCount": 1, "useCount": 1}),
        v.at_default("codeCount", 1),
        v.optional("forAccounts", []),
        v.item("forAccounts/0", "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.null("codeCount"),
        v.wrong_type("codeCount", "integer"),
        v.fraction("codeCount"),
        v.null("forAccounts"),
        v.wrong_type("forAccounts", "array"),
        v.wrong_type("forAccounts/0", "string"),
        v.bad_format("forAccounts/0", "did"),
        v.missing("useCount"),
        v.null("useCount"),
        v.wrong_type("useCount", "integer"),
        v.fraction("useCount"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.missing_body(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
