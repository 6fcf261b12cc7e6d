# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.server.resetPassword",
    models="atcontract.generated.models.com.atproto.server.reset_password",
    input="application/json",
    errors=[
        "ExpiredToken",
        "InvalidToken",
    ],
    accepts=[
        v.only_required(body={"password": "text", "token": "text"}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.missing("password"),
        v.null("password"),
        v.wrong_type("password", "string"),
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
