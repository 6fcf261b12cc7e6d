"""The service that the run hosts for the server to proxy to."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any
from urllib.parse import quote

from atcontract.client.errors import Hung
from atcontract.client.hosting import Site, Visit, listening
from atcontract.client.xrpc import Xrpc
from atcontract.handwritten.kit.did_web import ok_through_site
from atcontract.handwritten.kit.fixtures import site
from atcontract.runner.dsl import BrokenPrerequisite, Context, Exchange, NeedsOption, Skip, fixture

_SERVICE = "#atcontract_echo"
_numbers = count(1)
FORWARDED, KEPT = "forwarded to the service", "not forwarded"


@dataclass(frozen=True)
class Route:
    """One method of the service, and the requests that have reached it."""

    nsid: str
    visits: list[Visit]

    @property
    def fate(self) -> str:
        return FORWARDED if self.visits else KEPT


@dataclass(frozen=True)
class ProxiedService:
    """A service with a did:web of its own, which records what the server forwards to it."""

    site: Site
    did: str
    namespace: str
    # The requests for its DID document.
    lookups: list[Visit]

    @property
    def service(self) -> str:
        return self.did + _SERVICE

    @property
    def header(self) -> dict[str, str]:
        return {"atproto-proxy": self.service}

    def route(
        self,
        nsid: str | None = None,
        body: bytes = b"{}",
        media_type: str = "application/json",
        **answer: Any,
    ) -> Route:
        """Answer a method, by default one that no other check uses. See `Site.publish`."""
        nsid = nsid or f"{self.namespace}.echo{next(_numbers)}"
        url = self.site.url(f"/xrpc/{nsid}")
        return Route(nsid, self.site.publish(url, body, media_type, **answer))

    async def query(
        self,
        caller: Xrpc,
        route: Route,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Exchange:
        sent = {**self.header, **(headers or {})}
        return await caller.query(route.nsid, params, headers=sent, audited=False)

    async def control(self, caller: Xrpc) -> Exchange:
        """A plain proxied call, which the work rests on."""
        route = self.route()
        reply = await ok_through_site(lambda: self.query(caller, route))
        if not (reply.ok and route.visits):
            raise unreached(reply)
        return reply

    def is_reachable(self, ctx: Context) -> bool:
        """A server may be unable or unwilling to reach the address, which is no fault."""
        return bool(ctx.settings.local or (ctx.settings.fixture_url and self.lookups))

    async def expect_answer(
        self, ctx: Context, id: str, call: Callable[[], Awaitable[Exchange]], note: str
    ) -> None:
        """One hang may come of the link between the server and the service, so it takes two."""
        try:
            try:
                await call()
            except Hung:
                await call()
        except Hung as hang:
            if not (hang.request and self.is_reachable(ctx)):
                raise
            on = Exchange(hang.request, 0)
            ctx.judge(id, False, expected="an answer", actual=hang.why, on=on, note=note)
            raise BrokenPrerequisite(f"rests on {id}, which is broken") from None
        ctx.holds(id)


def unreached(reply: Exchange) -> Skip:
    return NeedsOption(
        f"needs the server to proxy to the run's own service, but it answered {reply.summary}; "
        "give an address that it can reach with --fixture-url and --fixture-listen"
    )


@fixture()
async def proxied_service(ctx: Context) -> ProxiedService:
    if ctx.settings.fixture_url or not ctx.loopback:
        home = await ctx.use(site)
    else:
        home = Site("http://localhost")
        home.origin = home.origin.with_port(await ctx.enter(listening(home.answer)))
    # On the origin itself, so that a tunnel with a single hostname will do. Servers cache the
    # document, so it is the same in every run.
    did = f"did:web:{quote(home.origin.host_port_subcomponent or '', safe='')}"
    service = {"id": _SERVICE, "type": "AtcontractEcho", "serviceEndpoint": home.url()}
    document = {"@context": ["https://www.w3.org/ns/did/v1"], "id": did, "service": [service]}
    lookups = home.publish(home.url("/.well-known/did.json"), document)
    return ProxiedService(home, did, ctx.namespace, lookups)
