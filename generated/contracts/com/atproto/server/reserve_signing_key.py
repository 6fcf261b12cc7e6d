# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.server.reserveSigningKey",
    models="atcontract.generated.models.com.atproto.server.reserve_signing_key",
    input="application/json",
    output="application/json",
    accepts=[
        v.only_required(body={}),
        v.optional("did", "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.null("did"),
        v.wrong_type("did", "string"),
        v.bad_format("did", "did"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
