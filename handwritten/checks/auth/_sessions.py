"""Sessions and app passwords of a check's own, which end when the check does."""

import secrets
from dataclasses import replace

from atcontract.client.account import NAMESPACE, create_session
from atcontract.client.endpoints import (
    CREATE_APP_PASSWORD,
    DELETE_SESSION,
    GET_SERVICE_AUTH,
    GET_SESSION,
    REFRESH_SESSION,
    REVOKE_APP_PASSWORD,
)
from atcontract.runner.dsl import Account, Context, Exchange

# A token for this service and method opens nothing anywhere.
NO_SERVICE = "did:web:service.example.com"
NO_METHOD = f"{NAMESPACE}.echo"


def holding(account: Account, token: str) -> Account:
    """The account as the bearer of this token: still guarded, and never renewed."""
    return replace(account, access_token=token, refresh_token=None)


async def log_in(ctx: Context, identifier: str, password: str) -> Exchange:
    reply = await create_session(ctx.xrpc, identifier, password)
    if reply.ok and isinstance(token := reply.get("refreshJwt"), str):
        ctx.defer(lambda: log_out(ctx, token))
    return reply


async def new_session(ctx: Context, account: Account) -> tuple[str, str]:
    """An access and a refresh token that no other check relies on. The caller logs out."""
    return tokens_of(await create_session(ctx.xrpc, account.handle, account.password))


def tokens_of(session: Exchange) -> tuple[str, str]:
    return session.need(str, "accessJwt"), session.need(str, "refreshJwt")


async def refresh(ctx: Context, token: str) -> Exchange:
    return await ctx.xrpc.bearer(token).procedure(REFRESH_SESSION)


async def log_out(ctx: Context, token: str) -> Exchange:
    return await ctx.xrpc.bearer(token).procedure(DELETE_SESSION)


async def who_is(ctx: Context, token: str) -> Exchange:
    return await ctx.xrpc.bearer(token).query(GET_SESSION)


async def service_token(
    account: Account, aud: str = NO_SERVICE, lxm: str | None = NO_METHOD, exp: int | None = None
) -> Exchange:
    return await account.xrpc.query(GET_SERVICE_AUTH, {"aud": aud, "lxm": lxm, "exp": exp})


def canary() -> str:
    """Text that can turn up somewhere only by way of the call that it was sent in."""
    return f"atcontract-{secrets.token_hex(6)}"


async def add_app_password(
    ctx: Context, caller: Account, owner: Account, *, privileged: bool = False
) -> Exchange:
    form = {"name": canary(), "privileged": privileged}
    reply = await caller.xrpc.procedure(CREATE_APP_PASSWORD, form)
    if reply.ok:
        ctx.defer(lambda: owner.xrpc.procedure(REVOKE_APP_PASSWORD, {"name": form["name"]}))
    return reply


async def app_session(ctx: Context, account: Account, created: Exchange) -> Account:
    """The account as an app that was given a new app password sees it."""
    password = created.need(str, "password")
    # Revoking the password ends the session.
    access, renewal = tokens_of(await create_session(ctx.xrpc, account.handle, password))
    return replace(account, password=password, access_token=access, refresh_token=renewal)
