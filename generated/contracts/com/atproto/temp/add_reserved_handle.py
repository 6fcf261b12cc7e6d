# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.temp.addReservedHandle",
    models="atcontract.generated.models.com.atproto.temp.add_reserved_handle",
    input="application/json",
    output="application/json",
    accepts=[
        v.only_required(body={"handle": "text"}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.missing("handle"),
        v.null("handle"),
        v.wrong_type("handle", "string"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.missing_body(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
