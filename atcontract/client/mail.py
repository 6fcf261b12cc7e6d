"""Reads the mail that the server under test sends, from a sink of our own or a running stack's."""

import asyncio
import email
import email.policy
import html
import logging
import math
import re
import warnings
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import unquote

from atcontract.client import endpoints
from atcontract.client.errors import NoAnswer, Skip
from atcontract.client.hosting import Response, cannot_listen, document_response, host_and_port
from atcontract.client.network import Network
from atcontract.client.xrpc import Xrpc, open_server
from atcontract.protocol.errors import InputError

# It imports a name that Python 3.15 deprecates, which would stop an app's `pytest -Werror`.
with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
    from aiosmtpd.smtp import SMTP, AuthResult, Envelope

if TYPE_CHECKING:
    from aiohttp.web import BaseRequest

_MARKUP = re.compile(r"<(style|script)\b.*?(?:</\1>|\Z)|<[^<>]*>", re.DOTALL | re.IGNORECASE)
_HREF = re.compile(r"""\bhref=["']([^"'<>]+)""", re.IGNORECASE)
# No rule fixes a token's form. These are tried in order.
_TOKEN_FORMS = [
    # The reference's, which other servers have copied.
    re.compile(r"(?<![\w@.-])([A-Z2-7]{5}-[A-Z2-7]{5})(?![\w@-])"),
    # Any word that the text calls the code, unless it is an ordinary one.
    re.compile(r"\b(?i:code|token)(?: is)?:? ((?=[\w-]*[\d-]|\w+[A-Z])[\w-]{6,}+=*)(?![:/@])"),
    re.compile(r"[?&#](?:token|code)=([^\s&#\"'<>]*[^\s&#\"'<>.,)])"),
    re.compile(r"(?<![\w/=-])([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})(?![\w-])", re.IGNORECASE),
    re.compile(r"(?<!\S)([a-z2-7]{5}-(?=[a-z]*\d)[a-z2-7]{5}|\d{6,8})(?![\w-])"),
]
# What a mail is for, by the first of these that its subject matches.
_PURPOSES = {
    endpoints.REQUEST_ACCOUNT_DELETE: "delet",
    endpoints.REQUEST_PASSWORD_RESET: "password",
    endpoints.REQUEST_PLC_OPERATION_SIGNATURE: r"\bplc\b",
    endpoints.CREATE_SESSION: "sign.?in|log.?in|2fa",
    endpoints.REQUEST_EMAIL_UPDATE: "updat|chang|new e.?mail",
    endpoints.REQUEST_EMAIL_CONFIRMATION: "verif|confirm|welcome",
}
_MAX_MAIL_BYTES = 1 << 20


@dataclass(frozen=True)
class Mail:
    """One received mail, as plain text."""

    subject: str
    text: str = field(repr=False)
    # The addresses behind the links of an HTML mail.
    links: str = field(default="", repr=False)

    @property
    def token(self) -> str | None:
        """The one-time code in the mail, if it has one."""
        found = (form.search(f"{self.text} {self.links}") for form in _TOKEN_FORMS)
        return next((unquote(match[1]) for match in found if match), None)

    @property
    def purpose(self) -> str | None:
        """The NSID of the call that causes such a mail, if the subject tells."""
        subject = self.subject.lower()
        return next((nsid for nsid, words in _PURPOSES.items() if re.search(words, subject)), None)


def _has_token_for(mail: Mail, nsid: str) -> bool:
    wanted = nsid if nsid in _PURPOSES else endpoints.REQUEST_EMAIL_CONFIRMATION
    return mail.token is not None and mail.purpose in (wanted, None)


def _read(content: bytes) -> Mail:
    message = email.message_from_bytes(content, policy=email.policy.default)
    body = message.get_body(("plain", "html"))
    text, links = body.get_content() if body else "", ""
    if body and body.get_content_subtype() == "html":
        links = html.unescape(" ".join(_HREF.findall(text)))
        text = html.unescape(_MARKUP.sub(" ", text))
    return Mail(str(message["Subject"] or ""), " ".join(text.split()), links)


class _Store(Protocol):
    async def count(self, address: str) -> int: ...

    async def wait_for(self, address: str, index: int) -> Mail: ...


class MailSink:
    """Keeps all that it is sent over SMTP, and passes nothing on."""

    port: int

    def __init__(self) -> None:
        self._mail: defaultdict[str, list[Mail]] = defaultdict(list)
        self._arrival = asyncio.Condition()

    async def handle_DATA(self, _server: SMTP, _session: object, envelope: Envelope) -> str:
        mail = _read(envelope.original_content or b"")
        async with self._arrival:
            for address in envelope.rcpt_tos:
                self._mail[address.lower()].append(mail)
            self._arrival.notify_all()
        return "250 OK"

    async def count(self, address: str) -> int:
        return len(self._mail[address.lower()])

    async def wait_for(self, address: str, index: int) -> Mail:
        received = self._mail[address.lower()]
        async with self._arrival:
            await self._arrival.wait_for(lambda: index < len(received))
        return received[index]

    async def answer(self, request: "BaseRequest") -> Response:
        """Over HTTP, `?to=ADDRESS` counts its mail, and `&index=N` waits for one."""
        address, index = request.query.get("to"), request.query.get("index")
        if not address or not (index is None or index.isdecimal()):
            return document_response("Ask for /?to=ADDRESS or /?to=ADDRESS&index=0\n", 400)
        if index is None:
            return document_response({"count": await self.count(address)})
        return document_response(asdict(await self.wait_for(address, int(index))))


@asynccontextmanager
async def mail_sink(host: str = "127.0.0.1", port: int = 0) -> AsyncIterator[MailSink]:
    sink = MailSink()
    # aiosmtpd logs a warning about its own code at each sign-in.
    logging.getLogger("mail.log").setLevel(logging.ERROR)
    try:
        server = await asyncio.get_running_loop().create_server(
            lambda: SMTP(
                sink,
                # Without a hostname, aiosmtpd would look this machine's name up in DNS.
                hostname="localhost",
                data_size_limit=_MAX_MAIL_BYTES,
                # Some servers send mail only after signing in, so any name and password will do.
                authenticator=lambda *_: AuthResult(success=True),
                auth_require_tls=False,
            ),
            host,
            port,
        )
    except OSError as problem:
        raise cannot_listen(host, port, problem) from None
    sink.port = server.sockets[0].getsockname()[1]
    try:
        yield sink
    finally:
        server.close()


@dataclass(frozen=True)
class _RemoteSink:
    server: Xrpc

    async def _ask(self, **query: str | int) -> Any:
        try:
            # In a task of its own, so that a finding does not take this exchange for its evidence.
            reply = await asyncio.create_task(self.server.fetch("GET", "/", params=query))
            return reply.need(dict)
        except (NoAnswer, Skip):
            raise InputError(
                f"No mailbox answers at {self.server.origin}. Is `atcontract serve` still running?"
            ) from None

    async def count(self, address: str) -> int:
        return int((await self._ask(to=address))["count"])

    async def wait_for(self, address: str, index: int) -> Mail:
        return Mail(**await self._ask(to=address, index=index))


@dataclass
class Inbox:
    """The mail to one address, from the moment when it was first watched."""

    _store: _Store
    address: str
    _seen: int

    async def next(self, within: float = 10) -> Mail | None:
        """The next mail, or None if none comes within that many seconds."""
        try:
            mail = await asyncio.wait_for(self._store.wait_for(self.address, self._seen), within)
        except TimeoutError:
            return None
        self._seen += 1
        return mail

    async def tokens_so_far(self, nsid: str) -> int:
        """How many tokens for a call had come when the inbox was last read, or first watched."""
        earlier = [await self._store.wait_for(self.address, index) for index in range(self._seen)]
        return sum(_has_token_for(mail, nsid) for mail in earlier)

    async def token(self, nsid: str, within: float = 10) -> str | None:
        """The token that a call mails. Mail without one, or about something else, is passed over.

        A subject can mislead, so if nothing better comes, the last token that came is taken.
        """
        clock = asyncio.get_running_loop().time
        deadline, last = clock() + within, None
        while mail := await self.next(deadline - clock()):
            last = mail.token or last
            if _has_token_for(mail, nsid):
                break
        return last


@dataclass(frozen=True)
class Mailbox:
    """All the mail that the server under test sends."""

    _store: _Store

    async def watch(self, address: str) -> Inbox:
        """Call this before the request that causes the mail; earlier mail is passed over."""
        return Inbox(self._store, address, await self._store.count(address))


@asynccontextmanager
async def open_mailbox(url: str) -> AsyncIterator[Mailbox]:
    """Host a sink at `smtp://host:port`, or read a running stack's at its `http://` address."""
    if url.startswith("smtp://"):
        async with mail_sink(*host_and_port(url)) as sink:
            yield Mailbox(sink)
    elif url.startswith("http://"):
        # Each wait for a mail holds a request open, for as long as its caller likes.
        async with open_server(url, Network(timeout=math.inf, concurrency=1000)) as server:
            yield Mailbox(_RemoteSink(server))
    else:
        raise InputError(
            f"{url!r} is no mailbox. Give smtp://HOST:PORT, where the server delivers its mail,"
            " or the http:// address that `atcontract serve` prints."
        )
