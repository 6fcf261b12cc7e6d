"""An account's own credentials open no admin endpoint."""

from typing import Any

from atcontract.client import endpoints
from atcontract.client.forms import repo_ref, takedown_status
from atcontract.client.xrpc import Xrpc
from atcontract.handwritten.kit.accounts import bystander
from atcontract.runner.dsl import Account, Context, Exchange, Needs, NeedsOption, Skip, must, should

from . import auth_check

_ADMIN = "com.atproto.admin."
_NO_CONTROL = "all were refused, but only ATCONTRACT_ADMIN_PASSWORD can show why"


async def _as_admin(ctx: Context, refused: Exchange) -> Exchange | None:
    """The same request with the admin password, if the run has it."""
    if not ctx.settings.admin_password:
        return None
    sent = refused.request
    typed = {"Content-Type": "application/json"} if sent.body else {}
    return await ctx.admin.fetch(sent.method, sent.url, body=sent.body, headers=typed)


def _first_and_accepted(replies: list[Exchange]) -> list[Exchange]:
    """Any success is a finding, but only the first call has a control to be refused beside."""
    return [replies[0], *(each for each in replies[1:] if each.ok)]


async def _read(caller: Xrpc, method: str, **params: Any) -> Exchange:
    return await caller.query(_ADMIN + method, params, audited=False)


async def _admin_queries(account: Account) -> list[Exchange]:
    user, did = account.xrpc, account.did
    return [
        await _read(user, "getAccountInfo", did=did),
        await _read(user, "getAccountInfos", dids=[did]),
        await _read(user, "getSubjectStatus", did=did),
        await _read(user, "getInviteCodes", limit=1),
        await _read(user, "searchAccounts", limit=1),
    ]


async def _ordinary_account(ctx: Context, suspect: Account) -> Account:
    try:
        return await ctx.new_account()
    except Skip as problem:
        raise NeedsOption(
            f"{suspect.handle} can use admin queries, as it may if it is an administrator; "
            f"to be sure, the check {problem}"
        ) from None


@auth_check(
    "auth.admin.reads",
    rationale="Admin queries show every account's email address and the server's invite codes.",
    expectations=[
        must("user-token", "A user's access token opens no admin query.", cites="XRPC-29"),
        must(
            "other-password", "No password but the admin's opens an admin query.", cites="XRPC-29"
        ),
        should("status", "A wrong admin password gets status 401 or 403.", cites="XRPC-58"),
    ],
    requires=Needs(accounts=["alice"], kind="login", endpoints=[endpoints.GET_ACCOUNT_INFO]),
)
async def reads(ctx: Context) -> None:
    """A signed-in user cannot read what the administrator can."""
    alice = await ctx.account("alice")
    did, by_token = alice.did, await _admin_queries(alice)
    control = await _as_admin(ctx, by_token[0])
    with ctx.attempt("user-token"):
        if any(reply.ok for reply in by_token):
            # Some servers make an account the administrator, such as the first one created.
            control = control if control and control.ok else by_token[0]
            by_token = await _admin_queries(await _ordinary_account(ctx, alice))
        for reply in _first_and_accepted(by_token):
            ctx.expect_refused("user-token", reply, control=control)
    callers = [ctx.xrpc.basic(""), ctx.xrpc.basic(alice.password, alice.handle)]
    if alice.password != ctx.settings.admin_password:
        callers.append(ctx.xrpc.basic(alice.password))
    by_password = [await _read(caller, "getAccountInfo", did=did) for caller in callers]
    if control is None:
        for id in ("user-token", "other-password", "status"):
            ctx.unevaluated(id, _NO_CONTROL)
    for reply in _first_and_accepted(by_password):
        note = "an empty password, or the user's own"
        if ctx.expect_refused("other-password", reply, control=control, note=note):
            ctx.expect("status", reply.status, one_of=[401, 403], on=reply)


def _harmless_writes(ctx: Context, alice: Account) -> dict[str, dict[str, Any]]:
    """Each concerns only the caller's own new account, in case the server carries it out."""
    did = alice.did
    writes: dict[str, dict[str, Any]] = {
        endpoints.ENABLE_ACCOUNT_INVITES: {"account": did},
        endpoints.DISABLE_ACCOUNT_INVITES: {"account": did},
        endpoints.UPDATE_ACCOUNT_EMAIL: {"account": did, "email": alice.email},
        endpoints.UPDATE_ACCOUNT_HANDLE: {"did": did, "handle": alice.handle},
        endpoints.UPDATE_SUBJECT_STATUS: takedown_status(repo_ref(did), False),
        endpoints.CREATE_INVITE_CODE: {"useCount": 1, "forAccount": did},
        endpoints.CREATE_INVITE_CODES: {"codeCount": 1, "useCount": 1, "forAccounts": [did]},
        endpoints.DISABLE_INVITE_CODES: {"accounts": [did]},
    }
    if ctx.settings.mailbox:
        mail = {"recipientDid": did, "senderDid": did, "content": "A test by atcontract"}
        writes[endpoints.SEND_EMAIL] = mail
    # These two come last, as either would end the caller's session.
    writes[endpoints.UPDATE_ACCOUNT_PASSWORD] = {"did": did, "password": alice.password}
    writes[endpoints.ADMIN_DELETE_ACCOUNT] = {"did": did}
    return writes


@auth_check(
    "auth.admin.writes",
    mode="lifecycle",
    rationale="Admin procedures can reset any password, take down any account and mint invites.",
    expectations=[
        must("user-token", "A user's access token opens no admin procedure.", cites="XRPC-29")
    ],
    requires=Needs(accounts=["alice"], kind="fresh"),
)
async def writes(ctx: Context) -> None:
    """A signed-in user cannot do what the administrator can."""
    # Some servers make their first account the administrator, so this one is not the first.
    await ctx.use(bystander)
    alice = await ctx.account("alice")
    replies = [
        await alice.xrpc.procedure(nsid, form, audited=False)
        for nsid, form in _harmless_writes(ctx, alice).items()
    ]
    if (control := await _as_admin(ctx, replies[0])) is None:
        ctx.unevaluated("user-token", _NO_CONTROL)
    for reply in _first_and_accepted(replies):
        ctx.expect_refused("user-token", reply, control=control)
