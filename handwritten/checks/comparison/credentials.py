"""App passwords, service tokens, and what an account is told about itself."""

import re
import time
from dataclasses import dataclass
from functools import partial

from atcontract.client import endpoints
from atcontract.handwritten.kit.preferences import (
    PREFERENCE_TYPES,
    get_preferences,
    put_preferences,
    restore_preferences_later,
)
from atcontract.handwritten.kit.reading import items_of
from atcontract.handwritten.kit.sessions import add_app_password, app_session, log_in, service_token
from atcontract.protocol.jwt import read_jwt
from atcontract.runner.dsl import Exchange, Skip

from .scenario import scenario
from .servers import ComparedServer, SharedSteps
from .sessions import claims_of

_APP_PASSWORDS = [endpoints.CREATE_APP_PASSWORD, endpoints.REVOKE_APP_PASSWORD]
_BIRTH_DATE = PREFERENCE_TYPES + "personalDetailsPref"
_HALF_AN_HOUR = 1800


@dataclass(frozen=True)
class _AppPassword:
    created: Exchange
    listed: Exchange
    login: Exchange
    revoked: Exchange
    revoked_again: Exchange


@SharedSteps
async def _app_password(server: ComparedServer) -> _AppPassword:
    alice = await server.account("disposable")
    created = (await add_app_password(server, alice)).require()
    listed = await alice.xrpc.query(endpoints.LIST_APP_PASSWORDS)
    login = (await log_in(server, alice.handle, created.need(str, "password"))).require()
    revoke = partial(
        alice.xrpc.procedure, endpoints.REVOKE_APP_PASSWORD, {"name": created.get("name")}
    )
    return _AppPassword(created, listed, login, await revoke(), await revoke())


@scenario("app-password.form", "mutate", *_APP_PASSWORDS)
async def app_password_form(server: ComparedServer) -> None:
    """An app password has the form xxxx-xxxx-xxxx-xxxx.

    Apps refuse a password of any other form, to keep people from typing their main one.
    """
    created = (await server.use(_app_password)).created
    usual = re.fullmatch(r"[a-zA-Z0-9]{4}(-[a-zA-Z0-9]{4}){3}", created.need(str, "password"))
    server.compare("has that form", bool(usual), created)


@scenario("app-password.scope", "mutate", *_APP_PASSWORDS)
async def app_password_scope(server: ComparedServer) -> None:
    """The access token of an app password, if it is a JWT, has the scope com.atproto.appPass.

    Apps read this claim to hide what such a session cannot do, such as direct messages.
    """
    login = (await server.use(_app_password)).login
    scope = claims_of(login).get("scope")
    if not isinstance(scope, str):
        raise Skip("needs access tokens with a scope claim")
    server.compare("scope", scope, login)


@scenario("app-password.privilege-listed", "mutate", *_APP_PASSWORDS, endpoints.LIST_APP_PASSWORDS)
async def privilege_listed(server: ComparedServer) -> None:
    """An app password that was not asked to be privileged is listed as not privileged.

    Settings screens mark the app passwords that can read direct messages.
    """
    steps = await server.use(_app_password)
    listed, name = items_of(steps.listed.need(list, "passwords"), dict), steps.created.get("name")
    if not (entries := [entry for entry in listed if entry.get("name") == name]):
        raise Skip("needs listAppPasswords to list a new app password")
    server.compare("privileged", bool(entries[0].get("privileged")), steps.listed)


@scenario("app-password.revoke-twice", "mutate", *_APP_PASSWORDS)
async def revoke_twice(server: ComparedServer) -> None:
    """Revoking an app password that is already gone succeeds.

    An app that retries after a lost answer would report a failure, though all went well.
    """
    steps = await server.use(_app_password)
    steps.revoked.require()
    server.compare_outcome("the second revocation", steps.revoked_again)


@scenario("preferences.birth-date", "mutate", *_APP_PASSWORDS)
async def birth_date(server: ComparedServer) -> None:
    """An app password can neither read nor erase the birth date in the preferences.

    Any app with an app password could otherwise read the person's birth date, or erase it.
    """
    alice = await server.account("disposable")
    await restore_preferences_later(server, alice)
    private = {"$type": _BIRTH_DATE, "birthDate": "1990-01-01T00:00:00.000Z"}
    (await put_preferences(alice, [private])).require()
    if _BIRTH_DATE not in str(await get_preferences(alice)):
        raise Skip("needs a server that keeps a birth date")
    app = (await app_session(server, alice, await add_app_password(server, alice))).xrpc
    shown = await app.query(endpoints.GET_PREFERENCES)
    server.compare("it is shown", _BIRTH_DATE in str(shown.get("preferences")), shown)
    emptied = await app.procedure(endpoints.PUT_PREFERENCES, {"preferences": []})
    server.compare("it is erased", _BIRTH_DATE not in str(await get_preferences(alice)), emptied)


@scenario("service-token.half-hour", "mutate", endpoints.GET_SERVICE_AUTH)
async def half_hour_token(server: ComparedServer) -> None:
    """getServiceAuth grants a token for uploadBlob that lasts half an hour.

    Video uploads ask for such a token, since the service uses it only after transcoding.
    """
    ask = partial(service_token, await server.account("login"), lxm=endpoints.UPLOAD_BLOB)
    await server.compare_tolerance(
        "half an hour", await ask(exp=int(time.time()) + _HALF_AN_HOUR), ask
    )


@scenario("service-token.unbound-is-brief", "mutate", endpoints.GET_SERVICE_AUTH)
async def unbound_is_brief(server: ComparedServer) -> None:
    """getServiceAuth grants no token for half an hour unless it names a method.

    A token that names no method opens every method of a service for as long as it lasts.
    """
    alice, expiry = await server.account("login"), int(time.time()) + _HALF_AN_HOUR
    (await service_token(alice, lxm=endpoints.UPLOAD_BLOB)).require()
    reply = await service_token(alice, lxm=None, exp=expiry)
    # A server may shorten the token rather than refuse it.
    token = read_jwt(reply.get("token"))
    server.compare("granted", token is not None and token.claims.get("exp") == expiry, reply)


@scenario("identity.recommended-credentials", "mutate", endpoints.GET_RECOMMENDED_DID_CREDENTIALS)
async def recommended_credentials(server: ComparedServer) -> None:
    """getRecommendedDidCredentials gives the handle, both kinds of key, and the service.

    Migration tools sign the answer into the DID, where a missing part stays the old host's.
    """
    alice = await server.account("login")
    reply = await alice.xrpc.query(endpoints.GET_RECOMMENDED_DID_CREDENTIALS)
    parts = "alsoKnownAs", "verificationMethods.atproto", "services.atproto_pds"
    server.compare_fields("the answer", reply, *parts)
    if alice.did.startswith("did:plc:"):
        server.compare("has a rotation key", bool(reply.get("rotationKeys")), reply)
