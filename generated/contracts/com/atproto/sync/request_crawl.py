# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.sync.requestCrawl",
    models="atcontract.generated.models.com.atproto.sync.request_crawl",
    input="application/json",
    errors=[
        "HostBanned",
    ],
    accepts=[
        v.only_required(body={"hostname": "text"}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("", "object"),
        v.missing("hostname"),
        v.null("hostname"),
        v.wrong_type("hostname", "string"),
        v.wrong_method(),
        v.wrong_content_type(),
        v.malformed_json(),
        v.missing_body(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
