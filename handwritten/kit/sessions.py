"""Sessions and app passwords of a check's own.

On a supplied account they end when the check does. A created account takes its own with it.
"""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, Protocol

from atcontract.client import endpoints
from atcontract.client.account import NAMESPACE, create_session
from atcontract.client.hosting import Visit
from atcontract.client.xrpc import Xrpc
from atcontract.protocol.jwt import read_jwt
from atcontract.runner.dsl import Account, Exchange

# A token for this service and method opens nothing anywhere.
NO_SERVICE = "did:web:service.example.com"
NO_METHOD = f"{NAMESPACE}.echo"


class Caller(Protocol):
    """What these steps take from a check's context, so that they work on a second server too."""

    xrpc: Xrpc

    def defer(self, undo: Callable[[], Awaitable[object]]) -> None: ...

    async def need_served(self, reply: Exchange) -> None: ...


def with_token(account: Account, token: str) -> Account:
    """The account as the bearer of this token: its safety rules apply, and it is never renewed."""
    return replace(account, access_token=token, refresh_token=None)


async def log_in(ctx: Caller, identifier: str, password: str) -> Exchange:
    reply = await create_session(ctx.xrpc, identifier, password)
    if reply.ok and isinstance(token := reply.get("refreshJwt"), str):
        ctx.defer(lambda: log_out(ctx, token))
    return reply


async def new_session(ctx: Caller, account: Account) -> Account:
    """The account in a session that no other check relies on. `adopt` follows a refresh."""
    session = replace(account)
    login = await create_session(ctx.xrpc, account.handle, account.password)
    session.access_token, session.refresh_token = tokens_of(login)
    if not account.created:
        ctx.defer(session.sign_out)
    return session


def tokens_of(session: Exchange) -> tuple[str, str]:
    return session.need(str, "accessJwt"), session.need(str, "refreshJwt")


async def refresh(ctx: Caller, token: str | None) -> Exchange:
    return await ctx.xrpc.bearer(token or "").procedure(endpoints.REFRESH_SESSION)


async def log_out(ctx: Caller, token: str | None) -> Exchange:
    return await ctx.xrpc.bearer(token or "").procedure(endpoints.DELETE_SESSION)


async def get_session(ctx: Caller, token: str) -> Exchange:
    return await ctx.xrpc.bearer(token).query(endpoints.GET_SESSION)


async def service_token(
    account: Account, aud: str = NO_SERVICE, lxm: str | None = NO_METHOD, exp: int | None = None
) -> Exchange:
    return await account.xrpc.query(
        endpoints.GET_SERVICE_AUTH, {"aud": aud, "lxm": lxm, "exp": exp}
    )


def bearer_of(visit: Visit) -> str:
    return visit.headers.get("Authorization", "").partition(" ")[2]


def claims_of(token: object) -> dict[str, Any]:
    """Empty if it is no JWT."""
    return jwt.claims if (jwt := read_jwt(token)) else {}


def unique_text() -> str:
    """Text that can turn up somewhere only by way of the call that it was sent in."""
    return f"atcontract-{secrets.token_hex(6)}"


async def add_app_password(
    ctx: Caller, owner: Account, *, caller: Account | None = None, privileged: bool = False
) -> Exchange:
    form = {"name": unique_text()} | ({"privileged": True} if privileged else {})
    reply = await (caller or owner).xrpc.procedure(endpoints.CREATE_APP_PASSWORD, form)
    if caller is None:
        await ctx.need_served(reply)
    if reply.ok and not owner.created:
        ctx.defer(
            lambda: owner.xrpc.procedure(endpoints.REVOKE_APP_PASSWORD, {"name": form["name"]})
        )
    return reply


async def app_session(ctx: Caller, account: Account, created: Exchange) -> Account:
    """The account, signed in with the app password that `created` gave."""
    password = created.need(str, "password")
    # Revoking the password ends the session.
    access, renewal = tokens_of(await create_session(ctx.xrpc, account.handle, password))
    return replace(account, password=password, access_token=access, refresh_token=renewal)
