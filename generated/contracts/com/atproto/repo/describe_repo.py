# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.repo.describeRepo",
    models="atcontract.generated.models.com.atproto.repo.describe_repo",
    output="application/json",
    accepts=[
        v.only_required(params={"repo": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.missing("repo"),
        v.bad_format("repo", "at-identifier"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
