"""Notes for com.atproto.label, lexicon, moderation and temp."""

from atcontract.client.forms import STRONG_REF, repo_ref, strong_ref
from atcontract.handwritten.notes._common import fixed, plain
from atcontract.runner.contracts.note import Call, Note, Scene

_RECORD_SUBJECT = f"subject/{STRONG_REF}#main"
# North America keeps 555-0100 to 555-0199 for fiction.
_FICTIONAL_PHONE = "+12025550100"


async def _report(scene: Scene) -> Call:
    """The account reports itself."""
    subject = repo_ref((await scene.account()).did)
    return Call(body={"reasonType": "com.atproto.moderation.defs#reasonOther", "subject": subject})


async def _report_record(scene: Scene) -> Call:
    record = await (await scene.account()).write(collection=scene.ctx.collection())
    subject = strong_ref(record.uri, record.cid)
    return Call(body=(await _report(scene)).body, live={_RECORD_SUBJECT: subject})


def _new_handle(scene: Scene) -> dict[str, str]:
    return {"handle": scene.ctx.new_handle()}


async def _free_handle(scene: Scene) -> Call:
    return Call(_new_handle(scene))


async def _reserve_handle(scene: Scene) -> Call:
    return Call(body=_new_handle(scene))


NOTES = {
    "label.queryLabels": Note("read", "none", fixed(params={"uriPatterns": ["*"]}), role="labeler"),
    "label.subscribeLabels": Note("read", "none", plain, role="labeler"),
    "lexicon.resolveLexicon": Note(
        "read",
        "none",
        fixed(params={"nsid": "com.atproto.lexicon.schema"}),
        excuses=["LexiconNotFound"],
    ),
    "moderation.createReport": Note(
        "settings",
        "user",
        _report,
        role="labeler",
        reaches="outsiders",
        special={_RECORD_SUBJECT: _report_record},
        free=["reason", "reasonType", "modTool", "modTool/meta"],
    ),
    # A reservation binds every other user, and cannot be undone.
    "temp.addReservedHandle": Note(
        "lifecycle", "admin", _reserve_handle, role="entryway", reaches="outsiders"
    ),
    "temp.checkHandleAvailability": Note("read", "none", _free_handle, role="entryway"),
    "temp.checkSignupQueue": Note("read", "user", plain, role="entryway"),
    "temp.dereferenceScope": Note(
        "read",
        "none",
        fixed(params={"scope": "ref:unknown"}, guessed=True),
        role="entryway",
    ),
    "temp.fetchLabels": Note("read", "none", plain, role="labeler"),
    "temp.requestPhoneVerification": Note(
        "lifecycle",
        "none",
        fixed(body={"phoneNumber": _FICTIONAL_PHONE}),
        role="entryway",
        reaches="outsiders",
    ),
}
