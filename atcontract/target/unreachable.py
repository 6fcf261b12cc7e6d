"""Says why a target cannot be checked, and what to do about it."""

from atcontract.client.endpoints import DESCRIBE_SERVER
from atcontract.client.errors import Inconclusive, NoAnswer
from atcontract.client.exchange import Exchange
from atcontract.protocol.text import shorten


def why_no_pds(origin: str, reply: Exchange) -> str:
    if location := reply.headers.get("Location"):
        location = shorten(location, 200)
        return f"{origin} redirects to {location}; if that is your server, check it instead"
    answer = f"{reply.outcome} ({shorten(reply.media_type, 60) or 'no content type'})"
    return (
        f"{origin} does not look like a PDS: /xrpc/{DESCRIBE_SERVER} answered {answer}. "
        "Check the address, and that the reverse proxy passes /xrpc/ to a running server"
    )


def why_unreachable(failure: Inconclusive) -> str:
    if not isinstance(failure, NoAnswer):
        return str(failure)
    cause = str(failure).partition(": ")[2]
    if "certificate" in cause:
        return f"{cause}. Fix the certificate, or trust a private authority with --ca-file"
    if "TLS" in cause:
        return f"{cause}. If the server speaks plain HTTP, write http:// before its name"
    return f"{cause}. Check the address and that the server is running; --wait waits for it"
