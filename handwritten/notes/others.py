"""Notes for com.atproto.label, lexicon, moderation and temp."""

from atcontract.client.forms import STRONG_REF, repo_ref, strong_ref
from atcontract.handwritten.notes._values import (
    body,
    no_input,
    params,
    public_read,
    request,
    user_read,
)
from atcontract.runner.contracts.note import Note, Setup
from atcontract.runner.contracts.request import RequestData

_OTHER_REASON = "com.atproto.moderation.defs#reasonOther"
_RECORD_SUBJECT = f"subject/{STRONG_REF}#main"
# North America keeps 555-0100 to 555-0199 for fiction.
_FICTIONAL_PHONE = "+12025550100"


async def _report(setup: Setup) -> RequestData:
    """The account reports itself."""
    subject = repo_ref((await setup.account()).did)
    return RequestData(body={"reasonType": _OTHER_REASON, "subject": subject})


async def _report_record(setup: Setup) -> RequestData:
    record = await (await setup.account()).write(collection=setup.ctx.collection())
    subject = strong_ref(record.uri, record.cid)
    return RequestData(body=(await _report(setup)).body, live={_RECORD_SUBJECT: subject})


async def _new_handle(setup: Setup) -> str:
    return setup.ctx.new_handle()


NOTES = {
    "label.queryLabels": public_read(params(uriPatterns=["*"]), role="labeler"),
    "label.subscribeLabels": public_read(no_input, role="labeler"),
    "lexicon.resolveLexicon": public_read(
        params(nsid="com.atproto.lexicon.schema"), skip_on=["LexiconNotFound"]
    ),
    "moderation.createReport": Note(
        "settings",
        "user",
        _report,
        role="labeler",
        reaches="outsiders",
        builds_at={_RECORD_SUBJECT: _report_record},
        free=["reason", "reasonType", "modTool", "modTool/meta"],
    ),
    # A reservation binds every other user, and cannot be undone.
    "temp.addReservedHandle": Note(
        "lifecycle", "admin", body(handle=_new_handle), role="entryway", reaches="outsiders"
    ),
    "temp.checkHandleAvailability": public_read(params(handle=_new_handle), role="entryway"),
    "temp.checkSignupQueue": user_read(no_input, role="entryway"),
    "temp.dereferenceScope": public_read(
        request(params={"scope": "ref:unknown"}, guessed=True), role="entryway"
    ),
    "temp.fetchLabels": public_read(no_input, role="labeler"),
    "temp.requestPhoneVerification": Note(
        "lifecycle",
        "none",
        body(phoneNumber=_FICTIONAL_PHONE),
        role="entryway",
        reaches="outsiders",
    ),
}
