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

_OTHER_REASON = "com.atproto.moderation.defs#reasonOther"
_RECORD_SUBJECT = f"subject/{STRONG_REF}#main"
# North America keeps 555-0100 to 555-0199 for fiction.
_FICTIONAL_PHONE = "+12025550100"


async def _own_record(setup: Setup) -> dict[str, str]:
    record = await (await setup.account()).write(collection=setup.ctx.collection())
    return strong_ref(record.uri, record.cid)


async def _own_repo(setup: Setup) -> dict[str, str]:
    return repo_ref((await setup.account()).did)


# The account reports itself.
_REPORT = {"reasonType": _OTHER_REASON, "subject": _own_repo}
_HANDLE = {"handle": lambda setup: setup.ctx.new_handle()}

NOTES = {
    "label.queryLabels": public_read(params(uriPatterns=["*"]), role="labeler"),
    "label.subscribeLabels": public_read(no_input, role="labeler"),
    "lexicon.resolveLexicon": public_read(
        params(nsid="com.atproto.lexicon.schema"), skip_on=["LexiconNotFound"]
    ),
    "moderation.createReport": Note(
        "settings",
        "user",
        request(body=_REPORT),
        role="labeler",
        reaches="outsiders",
        builds_at={_RECORD_SUBJECT: request(body=_REPORT, live={_RECORD_SUBJECT: _own_record})},
        free=["reason", "reasonType", "modTool", "modTool/meta"],
    ),
    # A reservation binds every other user, and cannot be undone.
    "temp.addReservedHandle": Note(
        "lifecycle", "admin", body(**_HANDLE), role="entryway", reaches="outsiders"
    ),
    "temp.checkHandleAvailability": public_read(params(**_HANDLE), role="entryway"),
    "temp.checkSignupQueue": user_read(no_input, role="entryway", auth_optional=True),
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
