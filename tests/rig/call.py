"""One request passing through the proxy."""

from contextlib import AsyncExitStack

import aiohttp
from multidict import CIMultiDict, MultiDict
from yarl import URL

from atcontract.protocol.frames import decode_frame
from tests.rig.messages import Message, Reply

_FRAMING = ("Connection", "Keep-Alive", "Transfer-Encoding", "Expect")
_HANDSHAKE = ("Upgrade", "Sec-WebSocket-Key", "Sec-WebSocket-Version", "Sec-WebSocket-Extensions")


class Untouched(Exception):
    """Ends a fault early, and lets the server's reply through."""


class HangUp(Exception):
    """Drops the connection without a reply."""


def _without(headers, *names):
    # aiohttp keeps a repeated header only if each copy is spelled alike.
    spelling = {}
    kept = CIMultiDict((spelling.setdefault(k.lower(), k), v) for k, v in headers.items())
    for name in names:
        kept.popall(name, None)
    return kept


def full_nsid(name):
    """`repo.getRecord` is short for `com.atproto.repo.getRecord`."""
    return f"com.atproto.{name}" if name.count(".") == 1 else name


class Call(Message):
    """Edit `method`, `path`, `query`, `headers`, `body`, `json` or `form`, then `forward`."""

    def __init__(self, request, body, upstream, proxy):
        super().__init__(request.headers, body)
        self.method, self.path = request.method, request.rel_url.raw_path
        self.query = MultiDict(request.query)
        self.accepts_gzip = "gzip" in request.headers.get("Accept-Encoding", "")
        self.state = proxy.state
        """Shared by all calls of one run under one fault."""
        self.stack = proxy.stack
        self.key = proxy.signing_key
        self.reply = None
        self.socket = None
        self.held = AsyncExitStack()
        self._sent, self._upstream, self._session = request.rel_url, upstream, proxy.session

    @property
    def nsid(self):
        return self.path.removeprefix("/xrpc/") if self.path.startswith("/xrpc/") else None

    @property
    def is_upgrade(self):
        return self.method == "GET" and self.headers.get("Upgrade", "").lower() == "websocket"

    async def forward(self):
        """Send the request as it now stands. The reply goes back with whatever edits it gets."""
        unchanged = list(self.query.items()) == list(self._sent.query.items())
        query = (self._sent if unchanged else URL().with_query(self.query)).raw_query_string
        url = URL(f"{self._upstream}{self.path}{'?' if query else ''}{query}", encoded=True)
        headers = _without(self.headers, "Content-Length", *_FRAMING)
        if self.is_upgrade:
            self.reply = await self._subscribe(url, _without(headers, *_HANDSHAKE))
        else:
            chunked = ("Transfer-Encoding" in self.headers and bool(self.body)) or None
            self.reply = await self._request(
                self.method, url, headers=headers, data=self.body or None, chunked=chunked
            )
        return self.reply

    async def success(self):
        """Forward, and leave the fault at once unless the server answers 2xx."""
        if not (await self.forward()).ok:
            raise Untouched
        return self.reply

    async def frames(self):
        """The decoded frames of this subscription."""
        if self.reply is None:
            await self.forward()
        async for message in self._messages():
            yield decode_frame(message)

    async def xrpc(self, nsid, json=None, *, admin=False, **params):
        """Call the real server with this request's credentials: a POST if there is `json`."""
        headers = {"Authorization": self.headers.get("Authorization")}
        if admin:
            headers["Authorization"] = aiohttp.encode_basic_auth("admin", self.stack.admin_password)
        return await self._request(
            "GET" if json is None else "POST",
            f"{self.stack.direct_url}/xrpc/{full_nsid(nsid)}",
            headers=headers if headers["Authorization"] else {},
            params=params,
            json=json,
            skip_auto_headers=(),
        )

    def hang_up(self):
        raise HangUp

    async def _request(self, method, url, skip_auto_headers=("Content-Type",), **details):
        async with self._session.request(
            method, url, allow_redirects=False, skip_auto_headers=skip_auto_headers, **details
        ) as answer:
            reply = Reply(answer.status, body=await answer.read())
        reply.headers = _without(answer.headers, *_FRAMING)
        return reply

    async def _subscribe(self, url, headers):
        try:
            connecting = self._session.ws_connect(url, headers=headers, max_msg_size=0)
            self.socket = await self.held.enter_async_context(connecting)
        except aiohttp.WSServerHandshakeError as refusal:
            return Reply(refusal.status)
        reply = Reply(101)
        reply.messages = self._messages()
        return reply

    async def _messages(self):
        async for message in self.socket:
            if message.type is not aiohttp.WSMsgType.ERROR:
                yield message.data
        self.reply.close_code = self.socket.close_code
