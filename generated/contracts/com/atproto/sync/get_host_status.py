# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.sync.getHostStatus",
    models="atcontract.generated.models.com.atproto.sync.get_host_status",
    output="application/json",
    errors=[
        "HostNotFound",
    ],
    accepts=[
        v.only_required(params={"hostname": "text"}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.missing("hostname"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
