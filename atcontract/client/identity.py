"""Resolving handles and DIDs."""

from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from atcontract.client.errors import GatewayError, NeedsOption, NoAnswer, Skip
from atcontract.client.exchange import Exchange
from atcontract.client.xrpc import Xrpc
from atcontract.protocol.keys import PublicKey
from atcontract.protocol.syntax import is_did, is_handle

PUBLIC_DIRECTORY = "https://plc.directory"
WELL_KNOWN_DID = "/.well-known/atproto-did"
_MAX_REDIRECTS = 5
_WELL_KNOWN_BYTES = 2**13


def document_url(did: str, directory: str | None) -> str:
    method, _, name = did.removeprefix("did:").partition(":")
    if method == "web" and ":" not in name:
        host = unquote(name)
        scheme = "http" if host.partition(":")[0] == "localhost" else "https"
        return f"{scheme}://{host}/.well-known/did.json"
    if method != "plc":
        raise Skip(f"{did} is neither a did:plc nor a hostname-only did:web")
    if directory is None:
        raise NeedsOption("needs the PLC directory that this server uses: give --plc-url")
    return f"{directory.rstrip('/')}/{did}"


async def resolve_did(web: Xrpc, did: str, directory: str | None) -> dict[str, Any]:
    return (await web.fetch("GET", document_url(did, directory))).need(dict)


async def resolve_handle(web: Xrpc, handle: str) -> str | None:
    with suppress(NoAnswer):
        if len(dids := dids_in(await handle_records(web, handle) or [])) == 1:
            return dids[0]
    try:
        return did_in(await fetch_well_known(web, handle))
    except (NoAnswer, GatewayError):
        return None


async def handle_records(web: Xrpc, handle: str) -> list[str] | None:
    """The handle's TXT records, or None where asking would leave loopback."""
    return await web.transport.policy.txt_records(f"_atproto.{handle}")


def dids_in(records: list[str]) -> list[str]:
    values = {record.removeprefix("did=") for record in records if record.startswith("did=")}
    return sorted(filter(is_did, values))


async def fetch_well_known(web: Xrpc, handle: str) -> Exchange:
    """The answer at the end of any redirects, which this method of resolution allows."""
    url = f"https://{handle}{WELL_KNOWN_DID}"
    return await web.follow(url, _MAX_REDIRECTS, max_body=_WELL_KNOWN_BYTES, truncate=True)


def did_in(reply: Exchange) -> str | None:
    text = reply.text.strip()
    return text if reply.ok and is_did(text) else None


def claimed_handle(document: dict[str, Any]) -> str | None:
    """The first entry of `alsoKnownAs` that is a handle."""
    names = document.get("alsoKnownAs")
    uris = [name for name in names if isinstance(name, str)] if isinstance(names, list) else []
    handles = (uri.removeprefix("at://") for uri in uris if uri.startswith("at://"))
    return next(filter(is_handle, handles), None)


def entry(document: dict[str, Any], section: str, fragment: str) -> dict[str, Any] | None:
    """The first `service` or `verificationMethod` entry with an id such as `#atproto_pds`."""
    entries = document.get(section)
    ids = (fragment, f"{document.get('id')}{fragment}")
    found = entries if isinstance(entries, list) else []
    return next((item for item in found if isinstance(item, dict) and item.get("id") in ids), None)


def pds_endpoint(document: dict[str, Any]) -> str | None:
    endpoint = (entry(document, "service", "#atproto_pds") or {}).get("serviceEndpoint")
    return endpoint if isinstance(endpoint, str) else None


def signing_key_in(document: dict[str, Any]) -> PublicKey | None:
    """None if it has no #atproto key. One that is badly encoded raises ProtocolError."""
    method = entry(document, "verificationMethod", "#atproto") or {}
    kind, multibase = method.get("type"), method.get("publicKeyMultibase")
    if isinstance(kind, str) and isinstance(multibase, str):
        return PublicKey.from_verification_method(kind, multibase)
    return None
