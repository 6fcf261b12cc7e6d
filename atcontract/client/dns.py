"""DNS questions, put to the system's resolver or to the one the user named."""

import socket

import dns.asyncresolver
import dns.exception
import dns.name
import dns.resolver

from atcontract.client.errors import NoAnswer

Server = tuple[str, int] | None


def _resolver(server: Server, timeout: float) -> dns.asyncresolver.Resolver:
    resolver = dns.asyncresolver.Resolver(configure=server is None)
    resolver.lifetime = timeout
    if server:
        address, resolver.port = server
        resolver.nameservers = ["127.0.0.1" if address == "localhost" else address]
    return resolver


async def addresses_of(host: str, server: Server, timeout: float) -> list[str]:
    try:
        return list((await _resolver(server, timeout).resolve_name(host)).addresses())
    except dns.exception.DNSException as problem:
        raise socket.gaierror(socket.EAI_NONAME, str(problem)) from None


async def txt_records(name: str, server: Server, timeout: float) -> list[str]:
    try:
        answer = await _resolver(server, timeout).resolve(name, "TXT", search=False)
    except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer, dns.name.NameTooLong):
        return []
    except dns.exception.DNSException as problem:
        raise NoAnswer(f"the DNS lookup of {name} failed: {problem}") from None
    return [b"".join(record.strings).decode(errors="replace") for record in answer]
