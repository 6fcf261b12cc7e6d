# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.server.getServiceAuth",
    models="atcontract.generated.models.com.atproto.server.get_service_auth",
    output="application/json",
    errors=[
        "BadExpiration",
    ],
    accepts=[
        v.only_required(params={"aud": "text"}),
        v.at_max_length("aud", 2048),
        v.optional("exp", 1),
        v.optional("lxm", "com.example.record"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.missing("aud"),
        v.above_max_length("aud", 2048),
        v.wrong_type("exp", "integer"),
        v.fraction("exp"),
        v.bad_format("lxm", "nsid"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
