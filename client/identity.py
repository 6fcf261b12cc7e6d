"""Resolving handles and DIDs."""

from typing import Any
from urllib.parse import unquote

from atcontract.client.errors import NoAnswer, Skip
from atcontract.client.xrpc import Xrpc
from atcontract.protocol.syntax import is_did

PUBLIC_DIRECTORY = "https://plc.directory"


def document_url(did: str, directory: str | None) -> str:
    method, _, name = did.removeprefix("did:").partition(":")
    if method == "web" and ":" not in name:
        host = unquote(name)
        scheme = "http" if host.partition(":")[0] == "localhost" else "https"
        return f"{scheme}://{host}/.well-known/did.json"
    if method != "plc":
        raise Skip(f"{did} is neither a did:plc nor a hostname-only did:web")
    if directory is None:
        raise Skip("needs the PLC directory that this server uses: give --plc-url")
    return f"{directory.rstrip('/')}/{did}"


async def resolve_did(web: Xrpc, did: str, directory: str | None) -> dict[str, Any]:
    return (await web.fetch("GET", document_url(did, directory))).need(dict)


async def resolve_handle(web: Xrpc, handle: str) -> str | None:
    network = web.transport.network
    if network.dns_server or not web.transport.loopback:
        from atcontract.client.dns import txt_records

        try:
            records = await txt_records(f"_atproto.{handle}", network)
        except NoAnswer:
            records = []
        claims = {record.removeprefix("did=") for record in records if record.startswith("did=")}
        if len(claims) == 1 and is_did(did := claims.pop()):
            return did
    try:
        reply = await web.fetch("GET", f"https://{handle}/.well-known/atproto-did")
    except NoAnswer:
        return None
    return reply.text.strip() if reply.ok and is_did(reply.text.strip()) else None


def entry(document: dict[str, Any], section: str, fragment: str) -> dict[str, Any] | None:
    """The first `service` or `verificationMethod` entry with an id such as `#atproto_pds`."""
    entries = document.get(section)
    ids = (fragment, f"{document.get('id')}{fragment}")
    found = entries if isinstance(entries, list) else []
    return next((item for item in found if isinstance(item, dict) and item.get("id") in ids), None)


def pds_endpoint(document: dict[str, Any]) -> str | None:
    endpoint = (entry(document, "service", "#atproto_pds") or {}).get("serviceEndpoint")
    return endpoint if isinstance(endpoint, str) else None
