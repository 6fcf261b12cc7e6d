# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.identity.signPlcOperation",
    models="atcontract.generated.models.com.atproto.identity.sign_plc_operation",
    input="application/json",
    output="application/json",
    accepts=[
        v.only_required(body={}),
        v.optional("alsoKnownAs", []),
        v.item("alsoKnownAs/0", "text"),
        v.optional("rotationKeys", []),
        v.item("rotationKeys/0", "text"),
        v.optional("services", {}),
        v.optional("token", "text"),
        v.optional("verificationMethods", {}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.null("alsoKnownAs"),
        v.wrong_type("alsoKnownAs", "array"),
        v.wrong_type("alsoKnownAs/0", "string"),
        v.null("rotationKeys"),
        v.wrong_type("rotationKeys", "array"),
        v.wrong_type("rotationKeys/0", "string"),
        v.null("services"),
        v.wrong_type("services", "object"),
        v.null("token"),
        v.wrong_type("token", "string"),
        v.null("verificationMethods"),
        v.wrong_type("verificationMethods", "object"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
