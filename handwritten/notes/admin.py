"""Notes for the calls that take the admin password. They change only what the run created."""

from functools import partial

from atcontract.client.endpoints import (
    CREATE_INVITE_CODE,
    DISABLE_INVITE_CODES,
    ENABLE_ACCOUNT_INVITES,
    UPDATE_SUBJECT_STATUS,
)
from atcontract.client.forms import BLOB_REF, OPAQUE, STRONG_REF, repo_ref, strong_ref
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.handwritten.notes._common import (
    EMAIL_ACCOUNT,
    IDENTITY_ACCOUNT,
    PASSWORD_ACCOUNT,
    STATUS_ACCOUNT,
    account_as,
    changing,
    hosted_as,
    new_key,
    on_success,
    password_account,
    plain,
    shared_account,
)
from atcontract.runner.contracts.note import Around, Call, Note, Scene
from atcontract.runner.dsl import Exchange


async def _account_infos(scene: Scene) -> Call:
    return Call({"dids": [(await scene.ctx.use(hosted)).did]})


async def _subject_status(scene: Scene) -> Call:
    subject = await scene.ctx.use(hosted)
    live = {"uri": subject.records[0]["uri"]} if subject.records else {}
    return Call({"did": subject.did}, live=live | ({"blob": subject.blob} if subject.blobs else {}))


async def _update_status(scene: Scene) -> Call:
    """Every status is set to what it already is, so that the account stays usable."""
    account = await scene.account()
    upload = await account.upload(b"A subject of moderation\n", OPAQUE)
    record = await account.write({"file": upload.need(dict, "blob")})
    blob = upload.need(str, "blob", "ref", "$link")
    repo = repo_ref(account.did)
    live = {
        "deactivated": {"applied": False},
        "takedown": {"applied": False},
        f"subject/{STRONG_REF}#main": strong_ref(record.uri, record.cid),
        f"subject/{BLOB_REF}": {"$type": BLOB_REF, "did": account.did, "cid": blob},
        f"subject/{BLOB_REF}/recordUri": record.uri,
    }
    if scene.first_time():
        # A lax server may have read a malformed `applied` as true.
        lifted = {"subject": repo, "takedown": live["takedown"], "deactivated": live["deactivated"]}
        scene.ctx.defer(lambda: scene.ctx.admin.procedure(UPDATE_SUBJECT_STATUS, lifted))
    return Call(body={"subject": repo}, live=live)


async def _disable_invites(scene: Scene) -> Call:
    call = await account_as("account")(scene)
    if scene.first_time():
        enable = ENABLE_ACCOUNT_INVITES
        scene.ctx.defer(lambda: scene.ctx.admin.procedure(enable, call.body))
    return call


def _disabling_codes(scene: Scene) -> Around:
    """Invite codes cannot be deleted, so each one that a call makes is disabled."""

    def disable_later(reply: Exchange) -> None:
        batches = reply.get("codes") if isinstance(reply.get("codes"), list) else []
        listed = [reply.get("codes", index, "codes") for index in range(len(batches))]
        made = [reply.get("code"), *(c for each in listed if isinstance(each, list) for c in each)]
        if codes := [code for code in made if isinstance(code, str)]:
            disable = DISABLE_INVITE_CODES
            scene.ctx.defer(lambda: scene.ctx.admin.procedure(disable, {"codes": codes}))

    return on_success(disable_later)


async def _create_codes(scene: Scene, **counts: int) -> Call:
    did = (await scene.account()).did
    live = {"forAccount": did, "forAccounts": [did]}
    return Call(body={"useCount": 1, **counts}, live=live, around=_disabling_codes(scene))


async def new_invite_code(scene: Scene) -> str:
    mint = partial(scene.ctx.admin.procedure, CREATE_INVITE_CODE, {"useCount": 1})
    return (await _disabling_codes(scene)(mint)).need(str, "code")


async def _disable_codes(scene: Scene) -> Call:
    did, code = (await scene.account()).did, await new_invite_code(scene)
    # Never an empty request, which a careless query could take to mean every code.
    return Call(body={"codes": [code], "accounts": [did]})


async def _delete_account(scene: Scene) -> Call:
    return Call(body={"did": (await scene.ctx.new_account()).did})


async def _send_email(scene: Scene) -> Call:
    did = (await scene.account()).did
    return Call(body={"recipientDid": did, "senderDid": did, "content": "A test by atcontract."})


async def _update_email(scene: Scene) -> Call:
    account, email = await scene.account(), scene.ctx.new_email()
    body = {"account": account.did, "email": email}
    return Call(body=body, around=changing(scene, account, "email", email))


async def _update_handle(scene: Scene) -> Call:
    account, handle = await scene.account(), scene.ctx.new_handle()
    body = {"did": account.did, "handle": handle}
    return Call(body=body, around=changing(scene, account, "handle", handle))


async def _update_password(scene: Scene) -> Call:
    account = await password_account(scene)
    return Call(body={"did": account.did, "password": account.password})


async def _update_key(scene: Scene) -> Call:
    return Call(body={"did": (await scene.account()).did, "signingKey": new_key()})


async def _revoke_credentials(scene: Scene) -> Call:
    return Call(body={"account": (await scene.ctx.new_account()).did})


_read = partial(Note, "read", "admin")
_settings = partial(Note, "settings", "admin")
_lifecycle = partial(Note, "lifecycle", "admin")

NOTES = {
    "admin.deleteAccount": _lifecycle(_delete_account),
    "admin.disableAccountInvites": _settings(_disable_invites, free=["note"]),
    "admin.disableInviteCodes": _settings(_disable_codes),
    "admin.enableAccountInvites": _settings(account_as("account"), free=["note"]),
    "admin.getAccountInfo": _read(hosted_as("did")),
    "admin.getAccountInfos": _read(_account_infos),
    "admin.getInviteCodes": _read(plain),
    "admin.getSubjectStatus": _read(_subject_status),
    "admin.searchAccounts": _read(plain, role="entryway"),
    "admin.sendEmail": _lifecycle(
        _send_email, reaches="mail", lease=EMAIL_ACCOUNT, free=["comment", "subject"]
    ),
    "admin.updateAccountEmail": _lifecycle(_update_email, lease=EMAIL_ACCOUNT),
    "admin.updateAccountHandle": _lifecycle(_update_handle, lease=IDENTITY_ACCOUNT),
    "admin.updateAccountPassword": _lifecycle(_update_password, lease=PASSWORD_ACCOUNT),
    "admin.updateAccountSigningKey": _lifecycle(
        _update_key, role="entryway", lease=shared_account()
    ),
    "admin.updateSubjectStatus": _lifecycle(
        _update_status, lease=STATUS_ACCOUNT, free=["takedown/ref", "deactivated/ref"]
    ),
    "server.createInviteCode": _settings(_create_codes),
    "server.createInviteCodes": _settings(partial(_create_codes, codeCount=1)),
    "temp.revokeAccountCredentials": _lifecycle(_revoke_credentials, role="entryway"),
}
