"""Which of the user's secrets a run may hold, given its mode and how its target was named."""

from dataclasses import replace
from typing import TypeVar

from atcontract.protocol.errors import InputError
from atcontract.target.locate import Location, server_of
from atcontract.target.settings import NO_LOGINS, NO_SIGNUP_ACCESS, TargetSettings

S = TypeVar("S", bound=TargetSettings)


def without_misplaced_secrets(settings: S, location: Location) -> S:
    """What a run does not hold, no check can send."""
    if location.subject:
        # The server is whichever one a DID document named.
        settings = replace(settings, token=None, headers=(), **NO_SIGNUP_ACCESS)
    if settings.mode == "readonly":
        settings = replace(settings, **NO_SIGNUP_ACCESS, **NO_LOGINS)
    return settings


def notice_of_withheld(settings: TargetSettings, location: Location) -> list[str]:
    writes = settings.mode != "readonly"
    given = {
        "ATCONTRACT_ADMIN_PASSWORD": writes and settings.admin_password,
        "ATCONTRACT_INVITE_CODE": writes and settings.invite_code,
        "--token": settings.token,
        "--header": settings.headers,
    }
    names = " and ".join(name for name, value in given.items() if value)
    why = f"as a DID document chose this server. If it is yours, check it as {location.origin}"
    return [f"{names} went unused, {why}"] if location.subject and names else []


async def require_own_server(settings: TargetSettings, location: Location) -> None:
    """A password goes only to a server given by address, or to its account's own."""
    for login in settings.logins if location.subject else ():
        if login.identifier == location.subject:
            continue
        try:
            _, origin = await server_of(login.identifier, settings)
            why = None if origin == location.origin else f"that account is on {origin}"
        except InputError as problem:
            why = str(problem)
        if why:
            raise InputError(
                f"{login.variables}PASSWORD was not sent to {location.origin}, which a DID "
                f"document chose: {why}. To sign in there, give the server's URL as the target"
            )
