# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.admin.disableInviteCodes",
    models="atcontract.generated.models.com.atproto.admin.disable_invite_codes",
    input="application/json",
    accepts=[
        v.only_required(body={}),
        v.optional("accounts", []),
        v.item("accounts/0", "text"),
        v.optional("codes", []),
        v.item("codes/0", "text"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.null("accounts"),
        v.wrong_type("accounts", "array"),
        v.wrong_type("accounts/0", "string"),
        v.null("codes"),
        v.wrong_type("codes", "array"),
        v.wrong_type("codes/0", "string"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
