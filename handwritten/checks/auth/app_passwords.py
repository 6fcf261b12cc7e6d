"""App passwords: what they open, what they do not, and taking them back."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from atcontract.client import endpoints
from atcontract.client.account import create_session
from atcontract.handwritten.kit.accounts import (
    activate,
    change_email,
    deactivate,
    delete_account,
    try_write,
)
from atcontract.handwritten.kit.migration import sign_operation
from atcontract.handwritten.kit.preferences import (
    PREFERENCE_TYPES,
    get_preferences,
    put_preferences,
    restore_preferences_later,
)
from atcontract.handwritten.kit.probes import procedure
from atcontract.handwritten.kit.sessions import (
    add_app_password,
    app_session,
    refresh,
    service_token,
    tokens_of,
    with_token,
)
from atcontract.runner.dsl import Account, Context, Exchange, Needs, divergence, must, should

from . import auth_check

_NEEDS = Needs(accounts=["alice"], kind="disposable", endpoints=[endpoints.CREATE_APP_PASSWORD])
_LISTING = f"lexicon:{endpoints.LIST_APP_PASSWORDS}#main"
_BIRTH_DATE = "1990-02-03T12:00:00.000Z"
_PRIVILEGE = "reference:privileged-app-passwords"


@auth_check(
    "auth.app-password.revocation",
    rationale="Revoking an app password is how a person shuts out an app that has turned on them.",
    expectations=[
        must("logs-in", "A new app password logs in, and its session can write.", cites="XRPC-26"),
        must("listed", "An app password is listed until it is revoked.", cites=_LISTING),
        divergence(
            "shown-once",
            "listAppPasswords does not show the passwords themselves.",
            cites="reference:app-passwords",
        ),
        must("revoked", "A revoked app password no longer logs in.", cites="XRPC-27"),
        must(
            "others-kept", "Revoking one app password leaves the others working.", cites="XRPC-26"
        ),
        divergence(
            "sessions-end",
            "A session of a revoked app password cannot be refreshed.",
            cites="reference:app-passwords",
        ),
    ],
    requires=_NEEDS,
)
async def revocation(ctx: Context) -> None:
    """An app password works until it is revoked."""
    alice = await ctx.account("alice")
    revoked, kept = [await add_app_password(ctx, alice) for _ in range(2)]
    name, password = revoked.need(str, "name"), revoked.need(str, "password")
    # Revoking the passwords ends these sessions.
    log_in = partial(create_session, ctx.xrpc, alice.handle)
    session = await log_in(password)
    if not ctx.expect_ok("logs-in", session):
        return
    ctx.expect("logs-in", session.get("did"), equals=alice.did)
    access, renewal = tokens_of(session)
    ctx.expect_ok("logs-in", await try_write(with_token(alice, access), ctx.collection()))
    # A refreshed session must still be tied to its password.
    renewed = await refresh(ctx, renewal)
    with ctx.attempt("listed", "shown-once"):
        listing = await alice.xrpc.query(endpoints.LIST_APP_PASSWORDS)
        ctx.expect("listed", _names(listing), contains=name)
        ctx.expect("shown-once", listing.text, lacks=password)

    (await alice.xrpc.procedure(endpoints.REVOKE_APP_PASSWORD, {"name": name})).require()
    passwords = password, kept.need(str, "password")
    late, other = await asyncio.gather(*map(log_in, passwords))
    ctx.expect_refused("revoked", late, control=session)
    ctx.expect_ok("others-kept", other)
    with ctx.attempt("sessions-end"):
        stale = await refresh(ctx, tokens_of(renewed)[1])
        ctx.expect_refused("sessions-end", stale, control=renewed)
    names = _names(await alice.xrpc.query(endpoints.LIST_APP_PASSWORDS))
    ctx.expect("listed", names, lacks=name, contains=kept.get("name"))


def _names(listing: Exchange) -> list[object]:
    count = len(listing.need(list, "passwords"))
    return [listing.get("passwords", index, "name") for index in range(count)]


@auth_check(
    "auth.app-password.limits",
    rationale="People trust an app with an app password because it cannot widen its access.",
    expectations=[
        must("no-creating", "An app password cannot create another.", cites="XRPC-28"),
        must(
            "after-refresh",
            "An app password's session keeps its limits after a refresh.",
            cites="XRPC-28",
        ),
        must("no-revoking", "An app password cannot revoke another.", cites="XRPC-28"),
        should(
            "status", "A call beyond an app password's rights gets status 403.", cites="XRPC-18"
        ),
        divergence(
            "unprivileged",
            "An unprivileged app password gets no service token for chat or createAccount.",
            cites=_PRIVILEGE,
        ),
        divergence(
            "privileged",
            "A privileged app password gets a service token for chat.",
            cites=_PRIVILEGE,
        ),
        divergence(
            "birth-date",
            "An app password cannot set the birth date in the preferences.",
            cites="reference:personal-details",
        ),
    ],
    requires=_NEEDS,
)
async def limits(ctx: Context) -> None:
    """An app password cannot manage app passwords, and reaches chat only if privileged."""
    alice = await ctx.account("alice")
    first = await add_app_password(ctx, alice)
    second = await add_app_password(ctx, alice, privileged=True)
    plain, privileged = await asyncio.gather(
        app_session(ctx, alice, first), app_session(ctx, alice, second)
    )
    for kind, app in (("unprivileged", plain), ("privileged", privileged)):
        reply = await add_app_password(ctx, alice, caller=app)
        if ctx.expect_refused("no-creating", reply, control=first, note=f"the password is {kind}"):
            ctx.expect("status", reply.status, equals=403)

    for method in (endpoints.CHAT_METHOD, endpoints.CREATE_ACCOUNT):
        control = await service_token(alice, lxm=method)
        reply = await service_token(plain, lxm=method)
        ctx.expect_refused("unprivileged", reply, control=control, note=method)
        if method == endpoints.CHAT_METHOD and control.ok and second.get("privileged") is True:
            ctx.expect_ok("privileged", await service_token(privileged, lxm=method))
    ctx.unevaluated("privileged", "the server has no privileged app passwords, or no chat tokens")

    with ctx.attempt("after-refresh"):
        plain.adopt(await refresh(ctx, plain.refresh_token))
        ctx.expect_refused(
            "after-refresh", await add_app_password(ctx, alice, caller=plain), control=first
        )

    with ctx.attempt("birth-date"):
        await restore_preferences_later(ctx, alice)
        born = {"$type": f"{PREFERENCE_TYPES}personalDetailsPref", "birthDate": _BIRTH_DATE}
        # Leaving it out is as good as a refusal.
        if (await put_preferences(plain, [born])).ok:
            ctx.expect("birth-date", str(await get_preferences(alice)), lacks=_BIRTH_DATE[:10])
        else:
            (await put_preferences(alice, [born])).require()
            ctx.holds("birth-date")

    form = {"name": second.need(str, "name")}
    reply = await plain.xrpc.procedure(endpoints.REVOKE_APP_PASSWORD, form)
    control = await alice.xrpc.procedure(endpoints.REVOKE_APP_PASSWORD, form)
    ctx.expect_refused("no-revoking", reply, control=control)


@auth_check(
    "auth.app-password.account-safe",
    mode="lifecycle",
    rationale="An app that can change the email address or the DID can take the account for good.",
    expectations=[
        must("no-email-change", "An app password cannot change the email.", cites="XRPC-28"),
        must(
            "no-identity-change",
            "An app password cannot have a PLC operation signed.",
            cites="XRPC-28",
        ),
        must("no-deactivation", "An app password cannot deactivate the account.", cites="XRPC-28"),
        must("no-deletion", "An app password cannot delete the account.", cites="XRPC-28"),
        divergence(
            "no-requests",
            "An app password cannot have a token for deletion or for a PLC operation mailed.",
            cites="reference:token-requests",
        ),
    ],
    requires=Needs(accounts=["alice"], kind="dedicated", endpoints=[endpoints.CREATE_APP_PASSWORD]),
)
async def account_safe(ctx: Context) -> None:
    """Not even a privileged app password can take over or destroy the account."""
    alice = await ctx.account("alice")
    app = await app_session(ctx, alice, await add_app_password(ctx, alice, privileged=True))

    async def owner_only(id: str, call: Callable[[Account], Awaitable[Exchange]]) -> Exchange:
        """Returns the app's answer if it is a success, and otherwise the owner's."""
        reply = await call(app)
        control = reply if reply.ok else await call(alice)
        ctx.expect_refused(id, reply, control=control)
        return control

    if (await owner_only("no-deactivation", deactivate)).ok:
        (await activate(alice)).require()
    # The rest makes the server send mail.
    ctx.need_options("mailbox")
    await owner_only("no-email-change", lambda caller: change_email(ctx, alice, caller=caller))

    async def mailed(nsid: str) -> str:
        return await ctx.mailed_token(
            alice, lambda: owner_only("no-requests", procedure(nsid).send)
        )

    with ctx.attempt("no-identity-change"):
        token = await mailed(endpoints.REQUEST_PLC_OPERATION_SIGNATURE)
        # The operation is never submitted.
        await owner_only("no-identity-change", lambda caller: sign_operation(caller, token))
    token = await mailed(endpoints.REQUEST_ACCOUNT_DELETE)
    await owner_only("no-deletion", lambda caller: delete_account(caller, token))
