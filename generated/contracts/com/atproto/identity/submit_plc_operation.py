# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.identity.submitPlcOperation",
    models="atcontract.generated.models.com.atproto.identity.submit_plc_operation",
    input="application/json",
    accepts=[
        v.only_required(body={"operation": {}}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.missing("operation"),
        v.null("operation"),
        v.wrong_type("operation", "object"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.missing_body(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
