# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.admin.getAccountInfos",
    models="atcontract.generated.models.com.atproto.admin.get_account_infos",
    output="application/json",
    accepts=[
        v.only_required(params={"dids": ["did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"]}),
        v.item("dids/0", "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.missing("dids"),
        v.bad_format("dids/0", "did"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
