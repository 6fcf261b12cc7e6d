# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.identity.refreshIdentity",
    models="atcontract.generated.models.com.atproto.identity.refresh_identity",
    input="application/json",
    output="application/json",
    errors=[
        "DidDeactivated",
        "DidNotFound",
        "HandleNotFound",
    ],
    accepts=[
        v.only_required(body={"identifier": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.missing("identifier"),
        v.null("identifier"),
        v.wrong_type("identifier", "string"),
        v.bad_format("identifier", "at-identifier"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.missing_body(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
