"""App passwords, service tokens, and what an account is told about itself."""

import re
import secrets
import time
from dataclasses import dataclass
from functools import partial

from atcontract.client.endpoints import (
    CREATE_APP_PASSWORD,
    GET_PREFERENCES,
    GET_RECOMMENDED_DID_CREDENTIALS,
    GET_SERVICE_AUTH,
    LIST_APP_PASSWORDS,
    PUT_PREFERENCES,
    REVOKE_APP_PASSWORD,
    UPLOAD_BLOB,
)
from atcontract.handwritten.checks.auth._sessions import NO_SERVICE
from atcontract.handwritten.checks.auth.preferences import present_preferences, put_preferences
from atcontract.handwritten.checks.comparison.scenario import scenario
from atcontract.handwritten.checks.comparison.sessions import claims_of, sign_in
from atcontract.handwritten.checks.comparison.side import Side, Story
from atcontract.protocol.jwt import read_jwt
from atcontract.runner.dsl import Account, Exchange, Skip

_APP_PASSWORDS = [CREATE_APP_PASSWORD, REVOKE_APP_PASSWORD]
_BIRTH_DATE = "app.bsky.actor.defs#personalDetailsPref"
_HALF_AN_HOUR = 1800


async def _new_app_password(side: Side, alice: Account) -> Exchange:
    named = {"name": f"atcontract-{secrets.token_hex(4)}"}
    side.defer(partial(alice.xrpc.procedure, REVOKE_APP_PASSWORD, named))
    return (await alice.xrpc.procedure(CREATE_APP_PASSWORD, named)).require()


@dataclass(frozen=True)
class _AppPassword:
    created: Exchange
    listed: Exchange
    login: Exchange
    revoked: Exchange
    revoked_again: Exchange


@Story
async def _app_password(side: Side) -> _AppPassword:
    alice = await side.account("disposable")
    created = await _new_app_password(side, alice)
    listed = await alice.xrpc.query(LIST_APP_PASSWORDS)
    login = await sign_in(side, alice, created.need(str, "password"))
    revoke = partial(alice.xrpc.procedure, REVOKE_APP_PASSWORD, {"name": created.get("name")})
    return _AppPassword(created, listed, login, await revoke(), await revoke())


@scenario(
    "app-password.form",
    "mutate",
    why="Apps refuse a password of any other form, to keep people from typing their main one.",
    endpoints=_APP_PASSWORDS,
)
async def app_password_form(side: Side) -> None:
    """An app password has the form xxxx-xxxx-xxxx-xxxx."""
    created = (await side.use(_app_password)).created
    usual = re.fullmatch(r"[a-zA-Z0-9]{4}(-[a-zA-Z0-9]{4}){3}", created.need(str, "password"))
    side.see("has that form", bool(usual), created)


@scenario(
    "app-password.scope",
    "mutate",
    why="Apps read this claim to hide what such a session cannot do, such as direct messages.",
    endpoints=_APP_PASSWORDS,
)
async def app_password_scope(side: Side) -> None:
    """The access token of an app password, if it is a JWT, has the scope com.atproto.appPass."""
    login = (await side.use(_app_password)).login
    scope = claims_of(login).get("scope")
    if not isinstance(scope, str):
        raise Skip("needs access tokens with a scope claim")
    side.see("scope", scope, login)


@scenario(
    "app-password.privilege-listed",
    "mutate",
    why="Settings screens mark the app passwords that can read direct messages.",
    endpoints=[*_APP_PASSWORDS, LIST_APP_PASSWORDS],
)
async def privilege_listed(side: Side) -> None:
    """An app password that was not asked to be privileged is listed as not privileged."""
    story = await side.use(_app_password)
    for index in range(len(story.listed.need(list, "passwords"))):
        if story.listed.get("passwords", index, "name") == story.created.get("name"):
            flag = story.listed.get("passwords", index, "privileged")
            side.see("privileged", bool(flag), story.listed)
            return
    raise Skip("needs listAppPasswords to list a new app password")


@scenario(
    "app-password.revoke-twice",
    "mutate",
    why="An app that retries after a lost answer would report a failure, though all went well.",
    endpoints=_APP_PASSWORDS,
)
async def revoke_twice(side: Side) -> None:
    """Revoking an app password that is already gone succeeds."""
    story = await side.use(_app_password)
    story.revoked.require()
    side.see_outcome("the second revocation", story.revoked_again)


@scenario(
    "preferences.birth-date",
    "mutate",
    why="Any app with an app password could otherwise read the person's birth date, or erase it.",
    endpoints=_APP_PASSWORDS,
)
async def birth_date(side: Side) -> None:
    """An app password can neither read nor erase the birth date in the preferences."""
    alice = await side.account("disposable")
    before = await present_preferences(alice)
    side.defer(partial(put_preferences, alice, before))
    private = {"$type": _BIRTH_DATE, "birthDate": "1990-01-01T00:00:00.000Z"}
    (await put_preferences(alice, [private])).require()
    if _BIRTH_DATE not in str(await present_preferences(alice)):
        raise Skip("needs a server that keeps a birth date")
    password = (await _new_app_password(side, alice)).need(str, "password")
    app = side.xrpc.bearer((await sign_in(side, alice, password)).need(str, "accessJwt"))
    shown = await app.query(GET_PREFERENCES)
    side.see("it is shown", _BIRTH_DATE in str(shown.get("preferences")), shown)
    emptied = await app.procedure(PUT_PREFERENCES, {"preferences": []})
    side.see("it is erased", _BIRTH_DATE not in str(await present_preferences(alice)), emptied)


@scenario(
    "service-token.half-hour",
    "mutate",
    why="Video uploads ask for such a token, since the service uses it only after transcoding.",
    endpoints=[GET_SERVICE_AUTH],
)
async def half_hour_token(side: Side) -> None:
    """getServiceAuth grants a token for uploadBlob that lasts half an hour."""
    ask = partial((await side.account()).xrpc.query, GET_SERVICE_AUTH)
    params = {"aud": NO_SERVICE, "lxm": UPLOAD_BLOB}
    reply = await ask({**params, "exp": int(time.time()) + _HALF_AN_HOUR})
    await side.see_tolerance("half an hour", reply, partial(ask, params))


@scenario(
    "service-token.unbound-is-brief",
    "mutate",
    why="A token that names no method opens every method of a service for as long as it lasts.",
    endpoints=[GET_SERVICE_AUTH],
)
async def unbound_is_brief(side: Side) -> None:
    """getServiceAuth grants no token for half an hour unless it names a method."""
    ask = partial((await side.account()).xrpc.query, GET_SERVICE_AUTH)
    (await ask({"aud": NO_SERVICE, "lxm": UPLOAD_BLOB})).require()
    expiry = int(time.time()) + _HALF_AN_HOUR
    reply = await ask({"aud": NO_SERVICE, "exp": expiry})
    # A server may shorten the token rather than refuse it.
    token = read_jwt(reply.get("token"))
    side.see("granted", token is not None and token.claims.get("exp") == expiry, reply)


@scenario(
    "identity.recommended-credentials",
    "mutate",
    why="Migration tools sign the answer into the DID, where a missing part stays the old host's.",
    endpoints=[GET_RECOMMENDED_DID_CREDENTIALS],
)
async def recommended_credentials(side: Side) -> None:
    """getRecommendedDidCredentials gives the handle, both kinds of key, and the service."""
    alice = await side.account()
    reply = await alice.xrpc.query(GET_RECOMMENDED_DID_CREDENTIALS)
    parts = "alsoKnownAs", "verificationMethods.atproto", "services.atproto_pds"
    side.see_fields("the answer", reply, *parts)
    if alice.did.startswith("did:plc:"):
        side.see("has a rotation key", bool(reply.get("rotationKeys")), reply)
