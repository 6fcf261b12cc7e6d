"""The reference as a self-hoster deploys it: under a public name, behind TLS, with a DNS zone."""

import asyncio
import ssl
from contextlib import ExitStack, asynccontextmanager, contextmanager

import aiohttp
import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset
import trustme
from aiohttp import web

import atcontract
from atcontract.local import LocalStack
from atcontract.local.background import Background

HOST = "pds.example.edu"
HANDLE = f"alice.{HOST}"


class Zone(asyncio.DatagramProtocol):
    def __init__(self, deployment):
        self._deployment = deployment

    def connection_made(self, transport):
        self._transport = transport

    def datagram_received(self, data, asker):
        query = dns.message.from_wire(data)
        reply, (question,) = dns.message.make_response(query), query.question
        name = question.name.to_text(omit_final_dot=True)
        kind = dns.rdatatype.to_text(question.rdtype)
        records = self._deployment.records
        if values := records.get((name, kind)):
            reply.answer.append(dns.rrset.from_text_list(question.name, 0, "IN", kind, values))
        elif not any(name == known for known, _ in records):
            reply.set_rcode(dns.rcode.NXDOMAIN)
        self._transport.sendto(reply.to_wire(), asker)


class Deployment:
    """Change `records`, `pages` or the certificate to make a self-hoster's mistakes."""

    def __init__(self, stack, folder):
        self.stack, self.did = stack, stack.account.did
        self._authority, self._ca_file = trustme.CA(), folder / "ca.pem"
        self._authority.cert_pem.write_to_path(self._ca_file)
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)

    def reset(self):
        self.records = {}
        self.pages = {}
        """Answers that the reverse proxy gives itself, by host and path."""
        self.routed = [HOST, HANDLE]
        self.certify(HOST, f"*.{HOST}")

    def certify(self, *names):
        self._authority.issue_cert(*names).configure_cert(self._tls)

    def check(self, *only, target=f"https://{HOST}"):
        return atcontract.check(
            target,
            only=only,
            plc_url=self.stack.plc_url,
            ca_file=self._ca_file,
            dns_server=f"127.0.0.1:{self._dns_port}",
            connect_to=[f"{host}:443=127.0.0.1:{self._tls_port}" for host in self.routed],
        )

    async def _answer(self, request):
        if page := self.pages.get((request.host, request.path)):
            return web.Response(**page)
        url = self.stack.direct_url + request.path_qs
        async with self._session.get(url, headers={"Host": request.host}) as answer:
            headers = {"Content-Type": answer.content_type}
            return web.Response(status=answer.status, body=await answer.read(), headers=headers)

    @asynccontextmanager
    async def serving(self):
        zone, _ = await asyncio.get_running_loop().create_datagram_endpoint(
            lambda: Zone(self), local_addr=("127.0.0.1", 0)
        )
        runner = web.ServerRunner(web.Server(self._answer, access_log=None), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=self._tls).start()
        self._dns_port, self._tls_port = zone.get_extra_info("sockname")[1], runner.addresses[0][1]
        async with aiohttp.ClientSession() as self._session:
            yield
        await runner.cleanup()
        zone.close()


@contextmanager
def deployed(folder):
    settings = {"PDS_HOSTNAME": HOST, "PDS_SERVICE_HANDLE_DOMAINS": f".{HOST}"}
    with ExitStack() as held:
        deployment = Deployment(held.enter_context(LocalStack(settings=settings)), folder)
        held.enter_context(Background()).enter(deployment.serving())
        yield deployment
