"""Notes for the calls that take the admin password. They change only what the run created."""

from dataclasses import replace
from functools import partial
from typing import Any

from atcontract.client.endpoints import (
    CREATE_INVITE_CODE,
    ENABLE_ACCOUNT_INVITES,
    UPDATE_SUBJECT_STATUS,
)
from atcontract.client.forms import BLOB_REF, STRONG_REF, repo_ref, strong_ref
from atcontract.handwritten.kit.fixtures import hosted_with_blob
from atcontract.handwritten.kit.media import png
from atcontract.handwritten.kit.plc import UNKNOWN_DID
from atcontract.handwritten.notes import _accounts as accounts
from atcontract.handwritten.notes._values import (
    body,
    hosted_did,
    new_key,
    no_input,
    once,
    own_did,
    params,
    request,
)
from atcontract.runner.contracts.note import Build, Note, Setup
from atcontract.runner.contracts.request import RequestData

_RECORD, _BLOB = f"subject/{STRONG_REF}#main", f"subject/{BLOB_REF}"


async def _subject_status(setup: Setup) -> RequestData:
    subject = await setup.ctx.use(hosted_with_blob)
    live = {"uri": subject.records[0]["uri"]} if subject.records else {}
    live |= {"blob": subject.blob} if subject.blobs else {}
    return RequestData({"did": subject.did}, live=live)


async def _update_status(setup: Setup) -> RequestData:
    """Every status is set to what it already is, so that the account stays usable."""
    form = {"subject": repo_ref(await own_did(setup))}
    lifted = {"deactivated": {"applied": False}, "takedown": {"applied": False}}
    # A lax server may have read a malformed `applied` as true.
    setup.defer_once(lambda: setup.ctx.admin.procedure(UPDATE_SUBJECT_STATUS, form | lifted))
    return RequestData(body=form, live=lifted)


@once
async def _record_and_blob(setup: Setup) -> dict[str, Any]:
    account, image = await setup.account(), png("A subject of moderation")
    upload = await account.upload(image.data, image.declared)
    record = await account.write({"file": upload.need(dict, "blob")})
    blob = upload.need(str, "blob", "ref", "$link")
    return {
        _RECORD: strong_ref(record.uri, record.cid),
        _BLOB: {"$type": BLOB_REF, "did": account.did, "cid": blob},
        f"{_BLOB}/recordUri": record.uri,
    }


async def _update_content_status(setup: Setup) -> RequestData:
    return replace(await _update_status(setup), live=await _record_and_blob(setup))


async def _disable_invites(setup: Setup) -> RequestData:
    form = {"account": await own_did(setup)}
    setup.defer_once(lambda: setup.ctx.admin.procedure(ENABLE_ACCOUNT_INVITES, form))
    return RequestData(body=form)


async def new_invite_code(setup: Setup) -> str:
    minted = await setup.ctx.admin.procedure(CREATE_INVITE_CODE, {"useCount": 1})
    return minted.need(str, "code")


async def _new_did(setup: Setup) -> str:
    return (await setup.ctx.new_account()).did


def _if_served(nsid: str, build: Build, **about_nobody: Any) -> Build:
    """Few servers have these methods, and finding that out is not worth a new account."""

    @once
    async def probe(setup: Setup) -> None:
        ctx, form = setup.ctx, (await body(**about_nobody)(setup)).body
        await ctx.need_served(await ctx.admin.procedure(f"com.atproto.{nsid}", form, audited=False))

    async def built(setup: Setup) -> RequestData:
        await probe(setup)
        return await build(setup)

    return built


_PASSWORD = body(did=own_did, password=accounts.same_password)
_NEW_KEY = _if_served(
    "admin.updateAccountSigningKey",
    body(did=own_did, signingKey=new_key),
    did=UNKNOWN_DID,
    signingKey=new_key,
)
_REVOCATION = _if_served(
    "temp.revokeAccountCredentials", body(account=_new_did), account=UNKNOWN_DID
)
_MAIL = body(recipientDid=own_did, senderDid=own_did, content="A test by atcontract.")
_read = partial(Note, "read", "admin")
_settings = partial(Note, "settings", "admin")
_lifecycle = partial(Note, "lifecycle", "admin")

NOTES = {
    "admin.deleteAccount": _lifecycle(body(did=_new_did)),
    "admin.disableAccountInvites": _settings(_disable_invites, free=["note"]),
    # Never an empty request, which a careless query could take to mean every code.
    "admin.disableInviteCodes": _settings(body(accounts=[own_did], codes=[new_invite_code])),
    "admin.enableAccountInvites": _settings(body(account=own_did), free=["note"]),
    "admin.getAccountInfo": _read(params(did=hosted_did)),
    "admin.getAccountInfos": _read(params(dids=[hosted_did])),
    "admin.getInviteCodes": _read(no_input),
    "admin.getSubjectStatus": _read(_subject_status),
    "admin.searchAccounts": _read(no_input, role="entryway"),
    "admin.sendEmail": _lifecycle(
        _MAIL, reaches="mail", lease=accounts.EMAIL, free=["comment", "subject"]
    ),
    "admin.updateAccountEmail": _lifecycle(
        accounts.setting("email", "account"), lease=accounts.EMAIL
    ),
    "admin.updateAccountHandle": _lifecycle(
        accounts.setting("handle", "did"), lease=accounts.IDENTITY
    ),
    "admin.updateAccountPassword": _lifecycle(_PASSWORD, lease=accounts.PASSWORD),
    "admin.updateAccountSigningKey": _lifecycle(
        _NEW_KEY, role="entryway", lease=accounts.shared_account()
    ),
    "admin.updateSubjectStatus": _lifecycle(
        _update_status,
        lease=accounts.STATUS,
        builds_at=dict.fromkeys([_RECORD, _BLOB], _update_content_status),
        free=["takedown/ref", "deactivated/ref"],
    ),
    "server.createInviteCode": _settings(
        request(body={"useCount": 1}, live={"forAccount": own_did})
    ),
    "server.createInviteCodes": _settings(
        request(body={"useCount": 1, "codeCount": 1}, live={"forAccounts": [own_did]})
    ),
    "temp.revokeAccountCredentials": _lifecycle(_REVOCATION, role="entryway"),
}
