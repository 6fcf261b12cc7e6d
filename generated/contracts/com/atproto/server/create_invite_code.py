# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.server.createInviteCode",
    models="atcontract.generated.models.com.atproto.server.create_invite_code",
    input="application/json",
    output="application/json",
    accepts=[
        v.only_required(body={"useCount": 1}),
        v.optional("forAccount", "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.null("forAccount"),
        v.wrong_type("forAccount", "string"),
        v.bad_format("forAccount", "did"),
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
