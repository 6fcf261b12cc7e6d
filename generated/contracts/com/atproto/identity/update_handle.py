# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.identity.updateHandle",
    models="atcontract.generated.models.com.atproto.identity.update_handle",
    input="application/json",
    accepts=[
        v.only_required(body={"handle": "nobody.example"}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.missing("handle"),
        v.null("handle"),
        v.wrong_type("handle", "string"),
        v.bad_format("handle", "handle"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.missing_body(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
