# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.server.deactivateAccount",
    models="atcontract.generated.models.com.atproto.server.deactivate_account",
    input="application/json",
    accepts=[
        v.only_required(body={}),
        v.optional("deleteAfter", "2020-02-02T20:20:20.202Z"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.null("deleteAfter"),
        v.wrong_type("deleteAfter", "string"),
        v.bad_format("deleteAfter", "datetime"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
