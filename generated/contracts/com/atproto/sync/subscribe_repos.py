# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import subscription

CONTRACT = subscription(
    "com.atproto.sync.subscribeRepos",
    models="atcontract.generated.models.com.atproto.sync.subscribe_repos",
    errors=[
        "ConsumerTooSlow",
        "FutureCursor",
    ],
    accepts=[
        v.only_required(),
        v.optional("cursor", 1),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.wrong_type("cursor", "integer"),
        v.fraction("cursor"),
    ],
)
