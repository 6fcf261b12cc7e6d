"""The stack's DNS server. It knows the TXT records of local names, and asks nobody else."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from typing import Any

import dns.exception
import dns.message
import dns.rcode
import dns.rrset
from dns.rdataclass import IN
from dns.rdatatype import TXT
from dns.rdtypes.ANY.TXT import TXT as TxtRecord

from atcontract.client.errors import Inconclusive
from atcontract.client.exchange import Exchange
from atcontract.client.hosting import TXT_PATH
from atcontract.client.identity import WELL_KNOWN_DID
from atcontract.client.network import Network
from atcontract.client.xrpc import open_server


async def _get(port: int, path: str, **options: Any) -> Exchange:
    # The site comes and goes with each run, so no connection or failure is remembered.
    async with open_server(f"http://127.0.0.1:{port}", Network(timeout=2)) as server:
        return await server.fetch("GET", path, **options)


class NameServer(asyncio.DatagramProtocol):
    """Answers TXT questions from the run's site, and from each PDS for its own handles."""

    def __init__(self, site_host: str, site_port: int) -> None:
        self.handle_domains: dict[str, int] = {}
        """The loopback port of the PDS that hands out each domain, such as `.test`."""
        self.records: dict[str, str] = {}
        """Fixed TXT records, by name."""
        self._site_host, self._site_port = site_host, site_port
        self._answering: set[asyncio.Task[None]] = set()
        self.transport: asyncio.DatagramTransport

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.transport.get_extra_info('sockname')[1]}"

    def datagram_received(self, data: bytes, addr: tuple[str, int]) -> None:
        with suppress(dns.exception.DNSException):
            task = asyncio.create_task(self._answer(dns.message.from_wire(data), addr))
            self._answering.add(task)
            task.add_done_callback(self._answering.discard)

    async def _answer(self, query: dns.message.Message, asker: tuple[str, int]) -> None:
        reply = dns.message.make_response(query, recursion_available=True)
        for question in query.question:
            name = question.name.to_text(omit_final_dot=True).lower()
            # With no run under way the site is down, and its names do not exist.
            with suppress(Inconclusive):
                if question.rdtype == TXT and (values := await self._txt(name)):
                    records = [TxtRecord(IN, TXT, [value.encode()]) for value in values]
                    reply.answer.append(dns.rrset.from_rdata_list(question.name, 0, records))
        if not reply.answer:
            reply.set_rcode(dns.rcode.NXDOMAIN)
        self.transport.sendto(reply.to_wire(), asker)

    async def _txt(self, name: str) -> list[str]:
        if name in self.records:
            return [self.records[name]]
        if name.endswith(f".{self._site_host}"):
            return (await _get(self._site_port, TXT_PATH, params={"name": name})).json or []
        label, _, handle = name.partition(".")
        for domain, port in self.handle_domains.items():
            if label == "_atproto" and handle.endswith(domain):
                reply = await _get(port, WELL_KNOWN_DID, headers={"Host": handle})
                # One TXT string holds 255 bytes.
                did = reply.body[:250].decode("ascii", errors="ignore")
                return [f"did={did}"] if reply.status == 200 else []
        return []


@asynccontextmanager
async def name_server(site_host: str, site_port: int) -> AsyncIterator[NameServer]:
    server = NameServer(site_host, site_port)
    server.transport, _ = await asyncio.get_running_loop().create_datagram_endpoint(
        lambda: server, local_addr=("127.0.0.1", 0)
    )
    with closing(server.transport):
        yield server
