"""DNS questions, put to the system's resolver or to the one the user named."""

import socket

import dns.asyncresolver
import dns.exception
import dns.name
import dns.resolver

from atcontract.client.errors import NoAnswer
from atcontract.client.network import Network, split_address


def _resolver(network: Network) -> dns.asyncresolver.Resolver:
    resolver = dns.asyncresolver.Resolver(configure=network.dns_server is None)
    resolver.lifetime = min(network.timeout, 5)
    if network.dns_server:
        address, resolver.port = split_address(network.dns_server, 53)
        resolver.nameservers = ["127.0.0.1" if address == "localhost" else address]
    return resolver


async def addresses_of(host: str, network: Network) -> list[str]:
    try:
        return list((await _resolver(network).resolve_name(host)).addresses())
    except dns.exception.DNSException as problem:
        raise socket.gaierror(socket.EAI_NONAME, str(problem)) from None


async def txt_records(name: str, network: Network) -> list[str]:
    try:
        answer = await _resolver(network).resolve(name, "TXT", search=False)
    except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer, dns.name.NameTooLong):
        return []
    except dns.exception.DNSException as problem:
        raise NoAnswer(f"the DNS lookup of {name} failed: {problem}") from None
    return [b"".join(record.strings).decode(errors="replace") for record in answer]
