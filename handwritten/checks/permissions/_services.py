"""Services that a scope can name."""

from dataclasses import dataclass

from atcontract.client.endpoints import CHAT_METHOD
from atcontract.client.oauth.clients import fresh_name
from atcontract.handwritten.kit.fixtures import site
from atcontract.handwritten.kit.probes import Probe, mint_token, proxied
from atcontract.handwritten.kit.sessions import NO_METHOD, NO_SERVICE
from atcontract.runner.dsl import Context, fixture

OTHER_METHOD = f"{NO_METHOD}Else"


@dataclass(frozen=True)
class Services:
    """Three audiences: one, its neighbour under the same DID, and one under another DID."""

    one: str
    neighbour: str
    other: str
    # Whether the server can reach them.
    hosted: bool

    def calls(self, lxm: str, aud: str) -> list[Probe]:
        """Both ways of calling a service."""
        return [mint_token(lxm, aud), *self.proxying(lxm, aud)]

    def proxying(self, lxm: str, aud: str) -> list[Probe]:
        return [proxied(lxm, aud)] if self.hosted else []


@fixture()
async def services(ctx: Context) -> Services:
    hosted = bool(ctx.settings.fixture_url and ctx.settings.fixture_listen)
    first, second = NO_SERVICE, f"{NO_SERVICE}.test"
    if hosted:
        first, second = await _host(ctx), await _host(ctx)
    return Services(f"{first}#one", f"{first}#two", f"{second}#one", hosted)


async def _host(ctx: Context) -> str:
    host, name = await ctx.use(site), fresh_name()
    for lxm in (NO_METHOD, OTHER_METHOD, CHAT_METHOD):
        host.publish(host.url(f"/xrpc/{lxm}", name), {})
    entry = {"type": "AtcontractService", "serviceEndpoint": host.url(subdomain=name)}
    return host.publish_did(name, service=[{"id": id, **entry} for id in ("#one", "#two")])


def in_scope(aud: str) -> str:
    """The audience as a scope has to spell it."""
    return aud.replace("%", "%25").replace("#", "%23")
