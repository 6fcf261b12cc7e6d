# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.admin.disableAccountInvites",
    models="atcontract.generated.models.com.atproto.admin.disable_account_invites",
    input="application/json",
    accepts=[
        v.only_required(body={"account": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"}),
        v.optional("note", "text"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.missing("account"),
        v.null("account"),
        v.wrong_type("account", "string"),
        v.bad_format("account", "did"),
        v.null("note"),
        v.wrong_type("note", "string"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.missing_body(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
