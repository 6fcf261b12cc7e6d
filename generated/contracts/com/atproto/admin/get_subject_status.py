# Written by `atcontract generate`. Edits are lost when it runs again.
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import query

CONTRACT = query(
    "com.atproto.admin.getSubjectStatus",
    models="atcontract.generated.models.com.atproto.admin.get_subject_status",
    output="application/json",
    accepts=[
        v.only_required(),
        v.optional("blob", "bafyreigbtj4x7ip5legnfznufuopl4sg4knzc2cof6duas4b3q2fy6swua"),
        v.optional("did", "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa"),
        v.optional("uri", "at://did:plc:aaaaaaaaaaaaaaaaaaaaaaaa/com.example.record/a"),
        v.unknown_field("notInTheLexicon", "text"),
    ],
    rejects=[
        v.bad_format("blob", "cid"),
        v.bad_format("did", "did"),
        v.bad_format("uri", "at-uri"),
        v.wrong_method(),
        v.no_credentials(),
        v.bad_credentials(),
    ],
)
