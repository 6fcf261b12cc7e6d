# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.temp.checkHandleAvailability",
    models="atcontract.generated.models.com.atproto.temp.check_handle_availability",
    output="application/json",
    errors=[
        "InvalidEmail",
    ],
    accepts=[
        v.only_required(params={"handle": "nobody.example"}),
        v.optional("birthDate", "2020-02-02T20:20:20.202Z"),
        v.optional("email", "text"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.bad_format("birthDate", "datetime"),
        v.missing("handle"),
        v.bad_format("handle", "handle"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
