# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.lexicon.resolveLexicon",
    models="atcontract.generated.models.com.atproto.lexicon.resolve_lexicon",
    output="application/json",
    errors=[
        "LexiconNotFound",
    ],
    accepts=[
        v.only_required(params={"nsid": "com.example.record"}),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.missing("nsid"),
        v.bad_format("nsid", "nsid"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
