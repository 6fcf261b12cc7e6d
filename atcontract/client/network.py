"""Which addresses a run may reach, given where its target lives."""

import asyncio
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import Literal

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


class AddressPolicy:
    """Resolves names, and keeps a target from steering the run to where it should not go.

    Origins that the user named are always reachable. Any other must be on loopback if the
    target is, and public if the target is. The test is on the address that is dialled.
    """

    def __init__(self, network: Network, named: Sequence[str]) -> None:
        self.zone: Zone = "public"
        self._network = network
        self._named = {(url.raw_host, url.port) for url in map(URL, named)}
        server = split_address(network.dns_server, 53) if network.dns_server else None
        self._name_server = server, min(network.timeout, 5)

    async def zone_of(self, origin: str) -> Zone:
        url = URL(origin)
        try:
            found = await self.look_up(url.raw_host or "", url.port or 0)
        except (OSError, UnicodeError):
            return "public"
        zones = {_zone_of(address) for address, _ in found}
        return zones.pop() if len(zones) == 1 else "public"

    async def admit(self, host: str, port: int) -> None:
        """Apply the rule to a host that a proxy will look up and dial for us."""
        if (host, port) not in self._named:
            await self.resolve(host, port)

    async def resolve(self, host: str, port: int) -> list[tuple[str, int]]:
        """The addresses to dial, or Forbidden."""
        if (host, port) in self._named or self._rerouted(host, port):
            return await self.look_up(host, port)
        stays_local = _literal(host) or _is_localhost(host) or self._network.dns_server
        if self.zone == "loopback" and not stays_local:
            raise Forbidden(f"a loopback target causes no traffic to {host}")
        found = await self.look_up(host, port)
        if not all(self._allows(address) for address, _ in found):
            raise Forbidden(f"a {self.zone} target may not lead the run to the address of {host}")
        return found

    async def txt_records(self, name: str) -> list[str] | None:
        """None where asking would leave loopback."""
        if self.zone == "loopback" and not self._network.dns_server:
            return None
        from atcontract.client.dns import txt_records  # dnspython is slow to load

        return await txt_records(name, *self._name_server)

    def _allows(self, host: str) -> bool:
        if self.zone != "private":
            return _zone_of(host) == self.zone
        # Cloud metadata services live on link-local addresses.
        return _zone_of(host) != "loopback" and not ip_address(host).is_link_local

    def _rerouted(self, host: str, port: int) -> str | None:
        routes = self._network.connect_to.items()
        return next((to for key, to in routes if fnmatchcase(f"{host}:{port}", key)), None)

    async def look_up(self, host: str, port: int) -> list[tuple[str, int]]:
        """The addresses of a host, whether or not they may be dialled."""
        if route := self._rerouted(host, port):
            host, port = split_address(route, port)
        if _is_localhost(host):
            addresses = ["127.0.0.1", "::1"]
        elif _literal(host):
            addresses = [host]
        elif self._network.dns_server:
            from atcontract.client.dns import addresses_of

            addresses = await addresses_of(host, *self._name_server)
        else:
            loop = asyncio.get_running_loop()
            found = await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            addresses = [str(address[0]) for *_, address in found]
        return [(address, port) for address in addresses]
