# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.admin.updateAccountEmail",
    models="atcontract.generated.models.com.atproto.admin.update_account_email",
    input="application/json",
    accepts=[
        v.only_required(body={"account": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa", "email": "text"}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.missing("account"),
        v.null("account"),
        v.wrong_type("account", "string"),
        v.bad_format("account", "at-identifier"),
        v.missing("email"),
        v.null("email"),
        v.wrong_type("email", "string"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.missing_body(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
