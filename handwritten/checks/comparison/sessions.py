"""Password sessions: what they hold, how they are refused, and what ends them."""

import secrets
from dataclasses import dataclass
from functools import partial

from atcontract.client.account import create_session
from atcontract.client.endpoints import CREATE_SESSION, GET_SESSION, REFRESH_SESSION
from atcontract.handwritten.kit.sessions import get_session, log_in, log_out, new_session, refresh
from atcontract.protocol.jwt import read_jwt
from atcontract.runner.dsl import Account, Exchange, Skip

from .scenario import scenario
from .servers import ComparedServer, SharedSteps

_LOGIN = [CREATE_SESSION, GET_SESSION]
_REFRESH = [*_LOGIN, REFRESH_SESSION]


def claims_of(session: Exchange) -> dict[str, object]:
    jwt = read_jwt(session.get("accessJwt"))
    if jwt is None:
        raise Skip("the server's access tokens are opaque, as they may be")
    return jwt.claims


@dataclass(frozen=True)
class _SignIn:
    alice: Account
    login: Exchange
    described: Exchange
    # getSession with the account's earlier token: before the login, and after the logout.
    earlier: tuple[Exchange, Exchange]


@SharedSteps
async def _sign_in_and_out(server: ComparedServer) -> _SignIn:
    # On some servers, signing out ends every session of the account.
    alice = await server.account("disposable")
    before = await alice.xrpc.query(GET_SESSION)
    login = (await create_session(server.xrpc, alice.handle, alice.password)).require()
    described = await get_session(server, login.need(str, "accessJwt"))
    await log_out(server, login.need(str, "refreshJwt"))
    return _SignIn(alice, login, described, (before, await restore_session(server, alice)))


@SharedSteps
async def _rotation(server: ComparedServer) -> tuple[Exchange, Exchange]:
    """The answers to a session's old access token and old refresh token, after a refresh."""
    # A server may take a reused refresh token for a theft, and end all of the account's sessions.
    alice = await server.account("disposable")
    session = await new_session(server, alice)
    access, renewal = session.access_token, session.refresh_token
    session.adopt(await refresh(server, renewal))
    (await get_session(server, session.access_token)).require()
    old_access, old_refresh = await get_session(server, access), await refresh(server, renewal)
    if not old_refresh.ok:
        await restore_session(server, alice)
    return old_access, old_refresh


async def restore_session(server: ComparedServer, alice: Account) -> Exchange:
    """Try the account's own token, and sign in again if the server has ended its session."""
    probe = await get_session(server, alice.access_token)
    if probe.status in (400, 401):
        alice.adopt(await create_session(server.xrpc, alice.handle, alice.password))
    return probe


@scenario("session.active", "mutate", *_LOGIN)
async def session_active(server: ComparedServer) -> None:
    """createSession and getSession say whether the account is active.

    Apps choose between their home screen and the one for reactivation by this field.
    """
    steps = await server.use(_sign_in_and_out)
    server.compare_fields("createSession", steps.login, "active")
    server.compare_fields("getSession", steps.described, "active")


@scenario("session.email", "mutate", *_LOGIN)
async def session_email(server: ComparedServer) -> None:
    """createSession and getSession give the email address and whether it is confirmed.

    Apps show the address in their settings, and hold features back until it is confirmed.
    """
    steps = await server.use(_sign_in_and_out)
    if not (steps.alice.created or steps.alice.email):
        raise Skip("needs an account that the run made: a supplied one may have no address")
    server.compare_fields("createSession", steps.login, "email", "emailConfirmed")
    server.compare_fields("getSession", steps.described, "email", "emailConfirmed")


@scenario("session.claims", "mutate", *_LOGIN)
async def session_claims(server: ComparedServer) -> None:
    """An access token that is a JWT has the claims sub, exp and scope.

    Client libraries read the token to learn when to refresh it and what it may do.
    """
    login = (await server.use(_sign_in_and_out)).login
    claims = claims_of(login)
    present = [name for name in ("sub", "exp", "scope") if name in claims]
    server.compare("claims", ", ".join(present) or "none", login)


@scenario("session.independent", "mutate", *_LOGIN)
async def independent(server: ComparedServer) -> None:
    """Signing in and out again leaves the account's other sessions working.

    People are signed in on several devices, and sign in and out on one at a time.
    """
    before, after = (await server.use(_sign_in_and_out)).earlier
    before.require()
    server.compare_outcome("the earlier access token", after)


@scenario("session.access-outlives-refresh", "mutate", *_REFRESH)
async def access_outlives_refresh(server: ComparedServer) -> None:
    """An access token goes on working after its session is refreshed.

    Requests with the old token are still in flight while an app refreshes its session.
    """
    old_access, _ = await server.use(_rotation)
    server.compare_outcome("the old access token", old_access)


@scenario("session.refresh-grace", "mutate", *_REFRESH)
async def refresh_grace(server: ComparedServer) -> None:
    """A refresh token that was used a moment ago still works.

    Two tabs refresh at once, or an answer is lost. With no grace, the person is signed out.
    """
    _, old_refresh = await server.use(_rotation)
    server.compare_outcome("a second use", old_refresh)


@scenario("session.wrong-password", "mutate", CREATE_SESSION)
async def wrong_password(server: ComparedServer) -> None:
    """A wrong password gets 401 AuthenticationRequired, 'Invalid identifier or password'.

    Sign-in forms look for this error and these words to ask for the password again.
    """
    await server.use(_sign_in_and_out)
    # A failed login can count towards locking an account.
    alice = await server.account("disposable")
    await server.release()
    reply = await create_session(server.xrpc, alice.handle, secrets.token_urlsafe())
    if reply.ok:
        raise Skip("the server accepts a wrong password")
    server.compare("answer", reply.outcome, reply)
    server.compare(
        "the message has those words", "Invalid identifier or password" in reply.summary, reply
    )


@scenario("session.email-any-case", "mutate", CREATE_SESSION)
async def email_any_case(server: ComparedServer) -> None:
    """An email address signs in whatever its letter case.

    Phone keyboards put a capital at the start of an address.
    """
    alice = await server.account("disposable")
    await server.release()
    if not alice.email:
        raise Skip("needs an account with an email address")
    reply = await log_in(server, alice.email.upper(), alice.password)
    as_given = partial(log_in, server, alice.email, alice.password)
    await server.compare_tolerance("in capitals", reply, as_given)
