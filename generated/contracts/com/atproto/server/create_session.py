# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.server.createSession",
    models="atcontract.generated.models.com.atproto.server.create_session",
    input="application/json",
    output="application/json",
    errors=[
        "AccountTakedown",
        "AuthFactorTokenRequired",
    ],
    accepts=[
        v.only_required(body={"identifier": "text", "password": "text"}),
        v.optional("allowTakendown", False),
        v.optional("authFactorToken", "text"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.null("allowTakendown"),
        v.wrong_type("allowTakendown", "boolean"),
        v.null("authFactorToken"),
        v.wrong_type("authFactorToken", "string"),
        v.missing("identifier"),
        v.null("identifier"),
        v.wrong_type("identifier", "string"),
        v.missing("password"),
        v.null("password"),
        v.wrong_type("password", "string"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.missing_body(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
