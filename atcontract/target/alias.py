"""Development servers that listen on a plain local port and call themselves https://name."""

from dataclasses import replace
from urllib.parse import unquote

from yarl import URL

from atcontract.client.errors import Inconclusive, Skip
from atcontract.client.exchange import Exchange, Request
from atcontract.client.network import is_loopback
from atcontract.client.xrpc import Xrpc
from atcontract.protocol.errors import InputError
from atcontract.target.address import server_origin


async def own_origin(server: Xrpc, description: Exchange) -> str:
    """The https origin that such a server gives as its own. For any other, its address."""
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


def readdressed(request: Request, alias: str, address: str) -> Request:
    """What a run keeps track of goes by the address, as many servers may use one name."""
    if alias == address or request.origin != alias:
        return request
    return replace(request, url=address + URL(request.url).raw_path_qs)
