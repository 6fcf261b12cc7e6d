"""Password sessions: what they hold, how they are refused, and what ends them."""

import secrets
from dataclasses import dataclass
from functools import partial

from atcontract.client.account import create_session
from atcontract.client.endpoints import CREATE_SESSION, DELETE_SESSION, GET_SESSION, REFRESH_SESSION
from atcontract.handwritten.checks.comparison.scenario import scenario
from atcontract.handwritten.checks.comparison.side import Side, Story
from atcontract.protocol.jwt import read_jwt
from atcontract.runner.dsl import Account, Exchange, Skip

_LOGIN = [CREATE_SESSION, GET_SESSION]
_REFRESH = [*_LOGIN, REFRESH_SESSION]


async def sign_in(side: Side, alice: Account, password: str) -> Exchange:
    """A session that ends with the scenario."""
    session = (await create_session(side.xrpc, alice.handle, password)).require()
    _end_later(side, session)
    return session


def claims_of(session: Exchange) -> dict[str, object]:
    jwt = read_jwt(session.get("accessJwt"))
    if jwt is None:
        raise Skip("the server's access tokens are opaque, as they may be")
    return jwt.claims


def _end_later(side: Side, session: Exchange) -> None:
    if isinstance(token := session.get("refreshJwt"), str):
        side.defer(partial(side.xrpc.bearer(token).procedure, DELETE_SESSION))


@dataclass(frozen=True)
class _Visit:
    alice: Account
    login: Exchange
    described: Exchange
    # getSession with the account's earlier token: before the login, and after the logout.
    earlier: tuple[Exchange, Exchange]


@Story
async def _visit(side: Side) -> _Visit:
    alice = await side.account()
    before = await alice.xrpc.query(GET_SESSION)
    login = (await create_session(side.xrpc, alice.handle, alice.password)).require()
    described = await side.xrpc.bearer(login.need(str, "accessJwt")).query(GET_SESSION)
    await side.xrpc.bearer(login.need(str, "refreshJwt")).procedure(DELETE_SESSION)
    return _Visit(alice, login, described, (before, await restore_session(side, alice)))


@dataclass(frozen=True)
class _Rotation:
    old_access: Exchange
    old_refresh: Exchange


@Story
async def _rotation(side: Side) -> _Rotation:
    # A server may take a reused refresh token for a theft, and end all of the account's sessions.
    alice = await side.account("disposable")
    login = (await create_session(side.xrpc, alice.handle, alice.password)).require()
    refresh = partial(side.xrpc.bearer(login.need(str, "refreshJwt")).procedure, REFRESH_SESSION)
    renewed = (await refresh()).require()
    _end_later(side, renewed)
    (await side.xrpc.bearer(renewed.need(str, "accessJwt")).query(GET_SESSION)).require()
    old_access = await side.xrpc.bearer(login.need(str, "accessJwt")).query(GET_SESSION)
    old_refresh = await refresh()
    if not old_refresh.ok:
        await restore_session(side, alice)
    return _Rotation(old_access, old_refresh)


async def restore_session(side: Side, alice: Account) -> Exchange:
    """Try the account's own token, and sign in again if the server has ended its session."""
    probe = await side.xrpc.bearer(alice.access_token).query(GET_SESSION)
    if probe.status in (400, 401):
        alice.adopt(await create_session(side.xrpc, alice.handle, alice.password))
    return probe


@scenario(
    "session.active",
    "mutate",
    why="Apps choose between their home screen and the one for reactivation by this field.",
    endpoints=_LOGIN,
)
async def session_active(side: Side) -> None:
    """createSession and getSession say whether the account is active."""
    visit = await side.use(_visit)
    side.see_fields("createSession", visit.login, "active")
    side.see_fields("getSession", visit.described, "active")


@scenario(
    "session.email",
    "mutate",
    why="Apps show the address in their settings, and hold features back until it is confirmed.",
    endpoints=_LOGIN,
)
async def session_email(side: Side) -> None:
    """createSession and getSession give the email address and whether it is confirmed."""
    visit = await side.use(_visit)
    if not visit.alice.created:
        raise Skip("needs an account that the run made: a supplied one may have no address")
    side.see_fields("createSession", visit.login, "email", "emailConfirmed")
    side.see_fields("getSession", visit.described, "email", "emailConfirmed")


@scenario(
    "session.claims",
    "mutate",
    why="Client libraries read the token to learn when to refresh it and what it may do.",
    endpoints=_LOGIN,
)
async def session_claims(side: Side) -> None:
    """An access token that is a JWT has the claims sub, exp and scope."""
    login = (await side.use(_visit)).login
    claims = claims_of(login)
    present = [name for name in ("sub", "exp", "scope") if name in claims]
    side.see("claims", ", ".join(present) or "none", login)


@scenario(
    "session.independent",
    "mutate",
    why="People are signed in on several devices, and sign in and out on one at a time.",
    endpoints=_LOGIN,
)
async def independent(side: Side) -> None:
    """Signing in and out again leaves the account's other sessions working."""
    before, after = (await side.use(_visit)).earlier
    before.require()
    side.see_outcome("the earlier access token", after)


@scenario(
    "session.access-outlives-refresh",
    "mutate",
    why="Requests with the old token are still in flight while an app refreshes its session.",
    endpoints=_REFRESH,
)
async def access_outlives_refresh(side: Side) -> None:
    """An access token goes on working after its session is refreshed."""
    side.see_outcome("the old access token", (await side.use(_rotation)).old_access)


@scenario(
    "session.refresh-grace",
    "mutate",
    why="Two tabs refresh at once, or an answer is lost. With no grace, the person is signed out.",
    endpoints=_REFRESH,
)
async def refresh_grace(side: Side) -> None:
    """A refresh token that was used a moment ago still works."""
    side.see_outcome("a second use", (await side.use(_rotation)).old_refresh)


@scenario(
    "session.wrong-password",
    "mutate",
    why="Sign-in forms look for this error and these words to ask for the password again.",
    endpoints=[CREATE_SESSION],
)
async def wrong_password(side: Side) -> None:
    """A wrong password gets 401 AuthenticationRequired, 'Invalid identifier or password'."""
    await side.use(_visit)
    # A failed login can count towards locking an account.
    alice = await side.account("disposable")
    await side.release()
    reply = await create_session(side.xrpc, alice.handle, secrets.token_urlsafe())
    if reply.ok:
        raise Skip("the server accepts a wrong password")
    side.see("answer", reply.outcome, reply)
    side.see(
        "the message has those words", "Invalid identifier or password" in reply.summary, reply
    )


@scenario(
    "session.email-any-case",
    "mutate",
    why="Phone keyboards put a capital at the start of an address.",
    endpoints=[CREATE_SESSION],
)
async def email_any_case(side: Side) -> None:
    """An email address signs in whatever its letter case."""
    alice = await side.account("disposable")
    await side.release()
    if not alice.email:
        raise Skip("needs an account with an email address")

    async def log_in(address: str) -> Exchange:
        session = await create_session(side.xrpc, address, alice.password)
        _end_later(side, session)
        return session

    reply = await log_in(alice.email.upper())
    await side.see_tolerance("in capitals", reply, partial(log_in, alice.email))
