# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.admin.sendEmail",
    models="atcontract.generated.models.com.atproto.admin.send_email",
    input="application/json",
    output="application/json",
    accepts=[
        v.only_required(body={"content": "text", "recipientDid": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa", "senderDid": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"}),
        v.optional("comment", "text"),
        v.optional("subject", "text"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.null("comment"),
        v.wrong_type("comment", "string"),
        v.missing("content"),
        v.null("content"),
        v.wrong_type("content", "string"),
        v.missing("recipientDid"),
        v.null("recipientDid"),
        v.wrong_type("recipientDid", "string"),
        v.bad_format("recipientDid", "did"),
        v.missing("senderDid"),
        v.null("senderDid"),
        v.wrong_type("senderDid", "string"),
        v.bad_format("senderDid", "did"),
        v.null("subject"),
        v.wrong_type("subject", "string"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.missing_body(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
