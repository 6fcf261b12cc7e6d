"""Which addresses a run may reach, given where its target lives."""

import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import Literal

from aiohttp import ThreadedResolver
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from atcontract.client.errors import Forbidden

Zone = Literal["loopback", "private", "public"]


@dataclass(frozen=True)
class Network:
    """How to connect."""

    timeout: float = 15.0
    concurrency: int = 16
    ca_file: Path | None = None
    proxy: str | None = field(default=None, repr=False)
    # Sent to the target only.
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    dns_server: str | None = None
    # `host:port` pattern -> the `address:port` to dial instead.
    connect_to: Mapping[str, str] = field(default_factory=dict)


def _literal(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _is_localhost(host: str) -> bool:
    return host == "localhost" or host.endswith(".localhost")


def _zone_of(host: str) -> Zone:
    address = _literal(host)
    if address is None or address.is_global:
        return "public"
    return "loopback" if address.is_loopback or address.is_unspecified else "private"


def is_loopback(host: str) -> bool:
    """Judged by the name alone, with no lookup."""
    return _is_localhost(host) or _zone_of(host) == "loopback"


def split_address(text: str, default_port: int = 0) -> tuple[str, int]:
    url = URL(f"//{text}")
    return url.host or "", url.explicit_port or default_port


class AddressPolicy(AbstractResolver):
    """Resolves names, and keeps a target from steering the run to where it should not go.

    Origins that the user named are always reachable. Any other must be on loopback if the
    target is, and public if the target is. The test is on the address that is dialled.
    """

    def __init__(self, network: Network, named: Sequence[str]) -> None:
        self.zone: Zone = "public"
        self._network = network
        self._named = {(url.raw_host, url.port) for url in map(URL, named)}
        self._system = ThreadedResolver()

    async def zone_of(self, origin: str) -> Zone:
        url = URL(origin)
        try:
            found = await self._look_up(url.raw_host or "", url.port or 0)
        except OSError:
            return "public"
        zones = {_zone_of(entry["host"]) for entry in found}
        return zones.pop() if len(zones) == 1 else "public"

    async def admit(self, url: URL, *, proxied: bool) -> None:
        """Cover the two cases in which aiohttp does not ask the resolver."""
        if proxied or _literal(url.raw_host or ""):
            host, port = url.raw_host or "", url.port or 0
            if (host, port) not in self._named:
                await self.resolve(host, port)

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        if (host, port) in self._named or self._rerouted(host, port):
            return await self._look_up(host, port)
        stays_local = _literal(host) or _is_localhost(host) or self._network.dns_server
        if self.zone == "loopback" and not stays_local:
            raise Forbidden(f"a loopback target causes no traffic to {host}")
        found = await self._look_up(host, port)
        if not all(self._allows(entry["host"]) for entry in found):
            raise Forbidden(f"a {self.zone} target may not lead the run to the address of {host}")
        return found

    async def close(self) -> None:
        await self._system.close()

    def _allows(self, host: str) -> bool:
        if self.zone != "private":
            return _zone_of(host) == self.zone
        # Cloud metadata services live on link-local addresses.
        return _zone_of(host) != "loopback" and not ip_address(host).is_link_local

    def _rerouted(self, host: str, port: int) -> str | None:
        routes = self._network.connect_to.items()
        return next((to for key, to in routes if fnmatchcase(f"{host}:{port}", key)), None)

    async def _look_up(self, host: str, port: int) -> list[ResolveResult]:
        if route := self._rerouted(host, port):
            host, port = split_address(route, port)
        if _is_localhost(host):
            addresses = ["127.0.0.1", "::1"]
        elif _literal(host):
            addresses = [host]
        elif self._network.dns_server:
            from atcontract.client.dns import addresses_of

            addresses = await addresses_of(host, self._network)
        else:
            return await self._system.resolve(host, port, socket.AF_UNSPEC)
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in addresses
        ]
