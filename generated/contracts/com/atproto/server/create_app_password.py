# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.server.createAppPassword",
    models="atcontract.generated.models.com.atproto.server.create_app_password",
    input="application/json",
    output="application/json",
    errors=[
        "AccountTakedown",
    ],
    accepts=[
        v.only_required(body={"name": "text"}),
        v.optional("privileged", False),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.missing("name"),
        v.null("name"),
        v.wrong_type("name", "string"),
        v.null("privileged"),
        v.wrong_type("privileged", "boolean"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.missing_body(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
