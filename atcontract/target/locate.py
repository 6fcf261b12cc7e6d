"""From what the user typed to a server that answers."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import unquote

from yarl import URL

from atcontract.client.endpoints import DESCRIBE_SERVER, GET_REPO
from atcontract.client.errors import Inconclusive, Skip
from atcontract.client.exchange import Exchange
from atcontract.client.identity import (
    PUBLIC_DIRECTORY,
    document_url,
    pds_endpoint,
    resolve_did,
    resolve_handle,
)
from atcontract.client.network import Network, is_loopback
from atcontract.client.transport import Transport
from atcontract.client.xrpc import Xrpc
from atcontract.protocol.errors import InputError
from atcontract.protocol.syntax import is_did, is_handle
from atcontract.target.address import named_account, server_origin, unwrapped
from atcontract.target.settings import TargetSettings
from atcontract.target.unreachable import why_no_pds, why_unreachable

_FIRST_PAUSE = 0.2
_LONGEST_PAUSE = 2.0


@dataclass(frozen=True)
class Location:
    """Where the target is, and how it describes itself."""

    origin: str
    # The answer to describeServer.
    description: Exchange
    # The account that the user named, if they gave a handle or a DID.
    subject: str | None = None


async def locate(settings: TargetSettings) -> Location:
    """With `wait`, keep trying for that long, ever less often."""
    give_up_at, pause = time.monotonic() + settings.wait, _FIRST_PAUSE
    while True:
        try:
            return await _locate_once(settings)
        except _NotThere:
            if (left := give_up_at - time.monotonic()) <= 0:
                raise
        await asyncio.sleep(min(pause, left))
        pause = min(pause * 1.5, _LONGEST_PAUSE)


class _NotThere(InputError):
    """The server may be starting still."""


async def _locate_once(settings: TargetSettings) -> Location:
    typed = unwrapped(settings.target or "")
    if (account := named_account(typed)) is not None:
        return await _host_of(account, settings)
    origin, identity = server_origin(typed), typed.partition("/")[0]
    could_be_handle = "://" not in typed and is_handle(identity)
    try:
        description = await _describe(origin, settings.network, settings)
    except InputError as no_server:
        if not could_be_handle:
            raise
        try:
            return await _host_of(identity, settings)
        except InputError as no_handle:
            raise _NotThere(f"{no_server}\nTaken as a handle: {no_handle}") from None
    # A server answers on its users' subdomains too.
    domains = description.get("availableUserDomains")
    parent = identity.lower().partition(".")[2]
    hands_out = isinstance(domains, list) and (f".{parent}" in domains or parent in domains)
    if could_be_handle and hands_out:
        with suppress(InputError):
            return await _host_of(identity, settings)
    return Location(origin, description)


async def _host_of(identity: str, settings: TargetSettings) -> Location:
    did, origin = await server_of(identity, settings)
    network = replace(settings.network, headers={})
    return Location(origin, await _describe(origin, network, settings), did)


async def server_of(identity: str, settings: TargetSettings) -> tuple[str, str]:
    """The DID of a handle or DID, and the origin of the PDS that its document names."""
    if not (is_did(identity) or is_handle(identity)):
        raise InputError(f"{identity!r} is neither a handle nor a DID")
    directory = settings.plc_url or PUBLIC_DIRECTORY
    try:
        # Where the lookup starts decides which addresses it may lead to.
        start = document_url(identity, directory) if is_did(identity) else f"https://{identity}"
        start = settings.plc_url or start
        network = replace(settings.network, headers={})
        async with Transport(start, network, readonly=True) as lookup:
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
    return did, origin


async def own_origin(server: Xrpc, description: Exchange) -> str:
    """Its address, unless it listens on a plain local port and calls itself https://name."""
    if not (server.transport.loopback and server.origin.startswith("http://")):
        return server.origin
    did = str(description.get("did"))
    try:
        if did.startswith("did:web:"):
            named = f"https://{unquote(did.removeprefix('did:web:'))}"
        else:
            metadata = await server.fetch("GET", "/.well-known/oauth-protected-resource")
            named = metadata.need(str, "resource")
        origin = server_origin(named)
    except (Skip, Inconclusive, InputError):
        return server.origin
    # A server that is named in another option is really there, so it is not this one.
    elsewhere = origin in server.transport.named or is_loopback(URL(origin).host or "")
    return origin if origin.startswith("https://") and not elsewhere else server.origin


async def _describe(origin: str, network: Network, settings: TargetSettings) -> Exchange:
    async with Transport(origin, network, readonly=True) as transport:
        server = Xrpc(transport, origin)
        try:
            reply = await server.query(DESCRIBE_SERVER)
            if not settings.must_be_pds or await _is_pds(server, reply):
                return reply
            problem = why_no_pds(origin, reply)
        except Inconclusive as failure:
            problem = f"cannot reach {origin}: {why_unreachable(failure)}"
        raise _NotThere(transport.secrets.redact(problem))


async def _is_pds(server: Xrpc, description: Exchange) -> bool:
    def speaks_xrpc(reply: Exchange) -> bool:
        return reply.error is not None and reply.status in (400, 401, 500)

    if isinstance(description.json, dict) and (description.ok or speaks_xrpc(description)):
        return True
    # describeServer is not mandatory, but a PDS must serve repositories.
    return speaks_xrpc(await server.query(GET_REPO))
