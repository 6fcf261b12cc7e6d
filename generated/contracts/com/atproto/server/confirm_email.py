# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.server.confirmEmail",
    models="atcontract.generated.models.com.atproto.server.confirm_email",
    input="application/json",
    errors=[
        "AccountNotFound",
        "ExpiredToken",
        "InvalidEmail",
        "InvalidToken",
    ],
    accepts=[
        v.only_required(body={"email": "text", "token": "text"}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.missing("email"),
        v.null("email"),
        v.wrong_type("email", "string"),
        v.missing("token"),
        v.null("token"),
        v.wrong_type("token", "string"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.missing_body(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
