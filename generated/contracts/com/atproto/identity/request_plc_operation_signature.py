# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import procedure

CONTRACT = procedure(
    "com.atproto.identity.requestPlcOperationSignature",
    models="atcontract.generated.models.com.atproto.identity.request_plc_operation_signature",
    accepts=[
        v.only_required(),
    ],
    rejects=[
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
