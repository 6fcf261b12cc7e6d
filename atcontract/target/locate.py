"""From what the user typed to a server that answers."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from yarl import URL

from atcontract.client.endpoints import DESCRIBE_SERVER, GET_REPO
from atcontract.client.errors import Inconclusive, NoAnswer, Skip
from atcontract.client.exchange import Exchange
from atcontract.client.identity import (
    PUBLIC_DIRECTORY,
    document_url,
    pds_endpoint,
    resolve_did,
    resolve_handle,
)
from atcontract.client.transport import Transport
from atcontract.client.xrpc import Xrpc
from atcontract.protocol.errors import InputError
from atcontract.protocol.syntax import is_did, is_handle
from atcontract.protocol.text import shorten
from atcontract.target.address import server_origin
from atcontract.target.settings import TargetSettings

_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Location:
    """Where the target is, and how it describes itself."""

    origin: str
    # The answer to describeServer.
    description: Exchange
    # The account that the user named, if they gave a handle or a DID.
    subject: str | None = None


async def locate(settings: TargetSettings) -> Location:
    typed = (settings.target or "").strip()
    identity = typed.removeprefix("at://").removeprefix("@").partition("/")[0]
    if typed.startswith(("did:", "@", "at://")):
        return await _host_of(identity, settings)
    origin = server_origin(typed)
    could_be_handle = "://" not in typed and is_handle(identity)
    try:
        async with Transport(origin, settings.network, readonly=True) as transport:
            description = await _describe(Xrpc(transport, origin), settings)
    except InputError as no_server:
        if not could_be_handle:
            raise
        try:
            return await _host_of(identity, settings)
        except InputError as no_handle:
            raise InputError(f"{no_server}\nTaken as a handle: {no_handle}") from None
    # A server answers on its users' subdomains too.
    domains = description.get("availableUserDomains")
    parent = identity.lower().partition(".")[2]
    if (
        could_be_handle
        and isinstance(domains, list)
        and (f".{parent}" in domains or parent in domains)
    ):
        with suppress(InputError):
            return await _host_of(identity, settings)
    return Location(origin, description)


async def _host_of(identity: str, settings: TargetSettings) -> Location:
    if not (is_did(identity) or is_handle(identity)):
        raise InputError(f"{identity!r} is neither a handle nor a DID")
    directory = settings.plc_url or PUBLIC_DIRECTORY
    try:
        # Where the lookup starts decides which addresses it may lead to.
        start = document_url(identity, directory) if is_did(identity) else f"https://{identity}"
        start = settings.plc_url or start
        async with Transport(start, replace(settings.network, headers={}), readonly=True) as lookup:
            web = Xrpc(lookup, lookup.target)
            did = identity if is_did(identity) else await resolve_handle(web, identity.lower())
            if did is None:
                raise InputError(
                    f"{identity} has no _atproto TXT record and no /.well-known/atproto-did; "
                    "check the spelling, or give the server's URL"
                )
            endpoint = pds_endpoint(await resolve_did(web, did, directory))
            if endpoint is None:
                raise InputError(f"the DID document of {did} names no PDS; give the server's URL")
            origin = server_origin(endpoint, f"the PDS of {did}")
            await lookup.policy.resolve(URL(origin).raw_host or "", URL(origin).port or 0)
    except (Skip, Inconclusive, OSError) as problem:
        raise InputError(f"cannot find the server of {identity}: {problem}") from None
    async with Transport(origin, settings.network, readonly=True) as transport:
        return Location(origin, await _describe(Xrpc(transport, origin), settings), did)


async def _describe(server: Xrpc, settings: TargetSettings) -> Exchange:
    give_up_at = time.monotonic() + settings.wait
    while True:
        try:
            reply = await server.query(DESCRIBE_SERVER)
            if not settings.must_be_pds or await _is_pds(server, reply):
                return reply
            problem = _why_no_pds(server.origin, reply)
        except Inconclusive as failure:
            problem = f"cannot reach {server.origin}: {_why_unreachable(failure)}"
        if time.monotonic() >= give_up_at:
            raise InputError(server.transport.secrets.redact(problem))
        server.transport.forgive()
        await asyncio.sleep(_POLL_SECONDS)


async def _is_pds(server: Xrpc, description: Exchange) -> bool:
    def speaks_xrpc(reply: Exchange) -> bool:
        return reply.error is not None and reply.status in (400, 401, 500)

    if isinstance(description.json, dict) and (description.ok or speaks_xrpc(description)):
        return True
    # describeServer is not mandatory, but a PDS must serve repositories.
    return speaks_xrpc(await server.query(GET_REPO))


def _why_no_pds(origin: str, reply: Exchange) -> str:
    if location := reply.headers.get("Location"):
        location = shorten(location, 200)
        return f"{origin} redirects to {location}; if that is your server, check it instead"
    answer = f"{reply.outcome} ({shorten(reply.media_type, 60) or 'no content type'})"
    return (
        f"{origin} does not look like a PDS: /xrpc/{DESCRIBE_SERVER} answered {answer}. "
        "Check the address, and that the reverse proxy passes /xrpc/ to a running server"
    )


def _why_unreachable(failure: Inconclusive) -> str:
    if not isinstance(failure, NoAnswer):
        return str(failure)
    cause = str(failure).partition(": ")[2]
    if "certificate" in cause:
        return f"{cause}. Fix the certificate, or trust a private authority with --ca-file"
    if "TLS" in cause:
        return f"{cause}. If the server speaks plain HTTP, write http:// before its name"
    return f"{cause}. Check the address and that the server is running; --wait waits for it"
