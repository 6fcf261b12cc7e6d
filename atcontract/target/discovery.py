"""Tells served endpoints from unserved ones.

Many servers, the reference among them, never answer 404 or 501: they hand unknown methods to
a proxy, which may first demand credentials. So an answer is compared with the one
that the same caller gets for a method that cannot exist.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from atcontract.client.account import Account, create_session
from atcontract.client.endpoints import (
    CREATE_ACCOUNT,
    CREATE_SESSION,
    DELETE_ACCOUNT,
    DELETE_SESSION,
    DESCRIBE_SERVER,
    REFRESH_SESSION,
    RESET_PASSWORD,
    SUBSCRIBE_REPOS,
)
from atcontract.client.errors import Dropped, GatewayError, Hung, Inconclusive, Skip
from atcontract.client.exchange import Exchange, Request
from atcontract.client.socket import UpgradeRefused
from atcontract.client.tasks import cancel_all
from atcontract.client.xrpc import Xrpc

T = TypeVar("T")

NO_SUCH_METHOD = "com.example.atcontract.noSuchMethod"
_NOT_IMPLEMENTED = ("MethodNotImplemented", "XRPCNotSupported", "NotImplemented")
_BAD_TOKEN = ("InvalidToken", "ExpiredToken")
_HANG_UPS = 4
# These take no access token. With one and no body, they can affect only that token's session.
_WITHOUT_ACCESS_TOKEN = (DELETE_ACCOUNT, DELETE_SESSION, REFRESH_SESSION, RESET_PASSWORD)


class Discovery:
    """Finds out which endpoints the target serves, and remembers."""

    def __init__(
        self, xrpc: Xrpc, kinds: Mapping[str, str], accounts: Sequence[Account] = ()
    ) -> None:
        self._xrpc = xrpc
        self._kinds = kinds
        # Those that the run is signed in to, as it goes on.
        self._accounts = accounts
        self._answers: dict[Hashable, asyncio.Future[Any]] = {}
        self._succeeded: set[str | None] = set()
        self._found: set[str] = set()
        # The Authorization header of each access token that the server has issued.
        self._sessions: set[str] = set()

    @property
    def served(self) -> list[str]:
        """The endpoints that are known to be served."""
        return sorted(nsid for nsid in self._kinds if nsid in self._succeeded | self._found)

    async def serves(self, nsid: str) -> bool | None:
        """None where a caller without credentials cannot tell."""
        if served := await self._once(nsid, lambda: self._probe(nsid)):
            self._found.add(nsid)
        return served

    async def looks_unserved(self, reply: Exchange) -> bool:
        """Whether the refusal of a valid request is just what an unknown method gets."""
        nsid = reply.request.nsid
        if reply.ok or nsid is None or nsid in self._succeeded:
            return False
        if says_unserved(reply):
            return True
        if not _alike(reply, await self._ask_unknown_method(reply.request)):
            return False
        if nsid in _WITHOUT_ACCESS_TOKEN and reply.status in (400, 401, 403):
            return not await self._once((nsid,), lambda: self._is_behind_sign_in(nsid))
        if reply.status == 500 and reply.request.body:
            return not await self._once((nsid, 500), lambda: self._reads_its_input(reply.request))
        return not await self._refuses_own_token(reply)

    def observe(self, exchange: Exchange) -> None:
        if exchange.ok and exchange.request.origin == self._xrpc.origin:
            self._succeeded.add(nsid := exchange.request.nsid)
            if nsid in (CREATE_ACCOUNT, CREATE_SESSION, REFRESH_SESSION):
                self._sessions.add(f"Bearer {exchange.get('accessJwt')}")

    async def _probe(self, nsid: str) -> bool | None:
        kind = self._kinds.get(nsid, "query")
        if kind == "subscription":
            return await self._probe_stream(nsid)
        served = await self._probe_by("GET", nsid)
        if kind == "query" or served:
            return served
        return None if self._xrpc.transport.readonly else await self._probe_by("POST", nsid)

    async def _probe_by(self, method: str, nsid: str) -> bool | None:
        # No credentials, parameters or body: there is nothing here for a lax server to act on.
        url = self._xrpc.url(f"/xrpc/{nsid}")
        empty = Request(method, url, audited=False, max_body=2**16, truncate=True, repeatable=True)
        try:
            reply = await self._xrpc.transport.send(empty)
        except Hung:
            return True
        if says_unserved(reply):
            return False
        unknown = await self._ask_unknown_method(reply.request)
        if not _alike(reply, unknown):
            return True
        # A blanket 400 or 401 is also what a served method says to an empty request.
        return False if unknown.status == 404 or NO_SUCH_METHOD in unknown.text else None

    async def _reads_its_input(self, sent: Request) -> bool:
        """A served method may crash just as an unknown one does, but it refuses an empty input."""
        # A careless admin method could take an empty input to mean everybody.
        as_user = self._is_signed_in(sent) and ".admin." not in sent.path
        if as_user and sent.headers.get("Content-Type") == "application/json":
            empty = replace(sent, body=b"{}", audited=False)
            unknown = replace(empty, url=self._xrpc.url(f"/xrpc/{NO_SUCH_METHOD}"))
            with suppress(Skip):
                if 400 <= (await self._send_past_gateway(empty)).status < 500:
                    return (await self._send_past_gateway(unknown)).status == 500
        return False

    def _is_signed_in(self, sent: Request) -> bool:
        return sent.headers.get("Authorization") in self._sessions

    async def _refuses_own_token(self, reply: Exchange) -> bool:
        """Every method gets that answer, served or not, so it says nothing about this one."""
        sent = reply.request
        if reply.error not in _BAD_TOKEN or not self._is_signed_in(sent):
            return False
        anonymous = replace(sent, auth=None, headers={})
        return not _alike(reply, await self._ask_unknown_method(anonymous))

    async def _is_behind_sign_in(self, nsid: str) -> bool:
        """A server that wrongly wants an access token there refuses as for an unknown method."""
        account = next((each for each in self._accounts if each.disposable), None)
        if account is None:
            return False
        session = await create_session(self._xrpc, account.did, account.password)
        if not session.ok:
            return False
        spare = Account.from_session(self._xrpc, session, account.password, account.namespace)
        auth = self._xrpc.bearer(spare.access_token).auth
        post = partial(Request, "POST", auth=auth, audited=False, retry=False)
        unknown = await self._send_past_gateway(post(self._xrpc.url(f"/xrpc/{NO_SUCH_METHOD}")))
        reply = await self._send_past_gateway(post(self._xrpc.url(f"/xrpc/{nsid}")))
        await spare.sign_out()
        return not (says_unserved(reply) or _alike(reply, unknown))

    async def _hangs_up_behind_gateway(self, nsid: str) -> bool:
        """A reverse proxy turns a hang-up into a 502. Waiting that out would slow every run."""
        request = Request("GET", self._xrpc.url(f"/xrpc/{nsid}"), retry=False)
        for _ in range(_HANG_UPS):
            try:
                async with self._xrpc.transport.connect(request):
                    return False
            except Dropped:
                return False
            except UpgradeRefused as refusal:
                if refusal.exchange.status != 502:
                    return False
            await self._xrpc.query(DESCRIBE_SERVER, audited=False)
        return True

    async def _probe_stream(self, nsid: str) -> bool | None:
        # Every PDS has a firehose, so there a 502 stays trouble on the way.
        if nsid != SUBSCRIBE_REPOS and await self._hangs_up_behind_gateway(nsid):
            return False
        try:
            async with self._xrpc.subscribe(nsid):
                return True
        except UpgradeRefused as refusal:
            reply = refusal.exchange
            return False if says_unserved(reply) or reply.status == 404 else None
        except Dropped:
            # The reference hangs up on an unknown stream; a server that is down fails this too.
            await self._xrpc.query(NO_SUCH_METHOD, audited=False)
            return False

    async def _ask_unknown_method(self, sent: Request) -> Exchange:
        # Its body stays behind, since an unknown method may be forwarded to another service.
        url = self._xrpc.url(f"/xrpc/{NO_SUCH_METHOD}")
        headers = (
            {} if sent.auth else {k: v for k, v in sent.headers.items() if k == "Authorization"}
        )
        unknown = replace(sent, url=url, headers=headers, body=None, audited=False, repeatable=True)
        key = (sent.method, sent.headers.get("Authorization"))
        return await self._once(key, lambda: self._send_past_gateway(unknown))

    async def _send_past_gateway(self, request: Request) -> Exchange:
        try:
            return await self._xrpc.transport.send(request)
        except GatewayError as lasting:
            # That is what a server says whose appview, where unknown methods go, is down.
            return lasting.exchange

    async def _once(self, key: Hashable, ask: Callable[[], Awaitable[T]]) -> T:
        if key not in self._answers:
            self._answers[key] = asyncio.ensure_future(ask())
        asking = self._answers[key]
        try:
            answer: T = await asyncio.shield(asking)
        except Inconclusive:
            # The next to ask may have better luck.
            if self._answers.get(key) is asking:
                del self._answers[key]
            raise
        return answer

    async def close(self) -> None:
        await cancel_all(*self._answers.values())


def says_unserved(reply: Exchange) -> bool:
    return reply.status == 501 or reply.error in _NOT_IMPLEMENTED


def _alike(reply: Exchange, unknown: Exchange) -> bool:
    def gist(exchange: Exchange) -> tuple[int, str]:
        words = exchange.summary if exchange.error else exchange.media_type
        return exchange.status, words.replace(exchange.request.nsid or "", "")

    return gist(reply) == gist(unknown)
