# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.temp.requestPhoneVerification",
    models="atcontract.generated.models.com.atproto.temp.request_phone_verification",
    input="application/json",
    accepts=[
        v.only_required(body={"phoneNumber": "text"}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.missing("phoneNumber"),
        v.null("phoneNumber"),
        v.wrong_type("phoneNumber", "string"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.missing_body(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
