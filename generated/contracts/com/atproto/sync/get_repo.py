# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.sync.getRepo",
    models="atcontract.generated.models.com.atproto.sync.get_repo",
    output="application/vnd.ipld.car",
    errors=[
        "RepoDeactivated",
        "RepoNotFound",
        "RepoSuspended",
        "RepoTakendown",
    ],
    accepts=[
        v.only_required(params={"did": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"}),
        v.optional("since", "3jzfcijpj2z2a"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.missing("did"),
        v.bad_format("did", "did"),
        v.bad_format("since", "tid"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
