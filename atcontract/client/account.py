"""A signed-in account."""

import asyncio
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from atcontract.client.endpoints import (
    APPLY_WRITES,
    CREATE_RECORD,
    CREATE_SESSION,
    DELETE_RECORD,
    DELETE_SESSION,
    DESCRIBE_REPO,
    GET_LATEST_COMMIT,
    LIST_RECORDS,
    PUT_RECORD,
    REFRESH_SESSION,
    UPLOAD_BLOB,
)
from atcontract.client.errors import Forbidden, Inconclusive, Skip
from atcontract.client.exchange import Authorization, Exchange, Request, Send
from atcontract.client.forms import batch_write
from atcontract.client.xrpc import Xrpc
from atcontract.protocol.syntax import is_nsid
from atcontract.protocol.text import shorten

# example.com is reserved, so no real lexicon can ever live here.
NAMESPACE = "com.example.atcontract"

_RECORD_WRITES = (CREATE_RECORD, PUT_RECORD, DELETE_RECORD, APPLY_WRITES)
# A lax server runs a procedure on GET too, and getAccountInviteCodes creates codes.
_READS = re.compile(r".*\.(get|list|describe|check|resolve|search|query)(?!AccountInviteCodes)\w*")
_MAX_PAGES = 200


@dataclass(frozen=True)
class Written:
    uri: str
    cid: str
    value: dict[str, Any]
    # The commit that made it.
    commit: str
    rev: str
    reply: Exchange

    @property
    def collection(self) -> str:
        return self.path.partition("/")[0]

    @property
    def rkey(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def path(self) -> str:
        return "/".join(self.uri.split("/")[-2:])


@dataclass(eq=False)
class Account:
    server: Xrpc = field(repr=False)
    did: str
    handle: str
    password: str = field(repr=False)
    access_token: str = field(repr=False)
    refresh_token: str | None = field(repr=False)
    # Collections under this NSID prefix belong to the current run.
    namespace: str
    email: str | None = field(default=None, repr=False)
    # Made by this tool, rather than supplied by the user.
    created: bool = False
    # May take invalid writes, real collections and changes to its settings.
    disposable: bool = False
    _touched: set[str] = field(default_factory=set, repr=False)
    _renewal: asyncio.Lock = field(default_factory=asyncio.Lock, repr=False)

    @classmethod
    def from_session(
        cls, server: Xrpc, session: Exchange, password: str, namespace: str
    ) -> "Account":
        """From the answer to createSession or createAccount."""
        did, handle = session.need(str, "did"), session.need(str, "handle")
        tokens = session.need(str, "accessJwt"), _text(session, "refreshJwt")
        return cls(server, did, handle, password, *tokens, namespace, _text(session, "email"))

    @property
    def xrpc(self) -> Xrpc:
        return self.server.using(self._authenticate)

    def adopt(self, session: Exchange) -> None:
        """Carry on with the tokens of a newer session."""
        self.access_token = session.need(str, "accessJwt")
        self.refresh_token = _text(session, "refreshJwt")

    def guard(self, request: Request) -> None:
        """Refuse what could harm an account that the user cares about.

        Every way of authenticating as this account calls this first.
        """
        nsid = request.nsid or ""
        if nsid.endswith((".deleteAccount", ".requestAccountDelete")) and not self.created:
            raise Forbidden("a supplied account is never deleted")
        written = _collections_written(request)
        ours = {name for name in written if name.startswith(f"{self.namespace}.")}
        self._touched |= {name for name in ours if is_nsid(name)}
        harmless = ours == written if written else _changes_nothing(request)
        if not self.disposable and not harmless:
            raise Forbidden(
                f"this {nsid} call could harm the supplied account; "
                "allow it with --disposable-account, or let the run create accounts"
            )

    async def write(
        self,
        value: Mapping[str, Any] | None = None,
        *,
        collection: str | None = None,
        rkey: str | None = None,
    ) -> Written:
        """Create a record that the caller needs in place."""
        collection = collection or f"{self.namespace}.note"
        record = {"$type": collection, **({"text": "atcontract"} if value is None else value)}
        reply = await self.repo("createRecord", collection=collection, record=record, rkey=rkey)
        uri, cid = reply.need(str, "uri"), reply.need(str, "cid")
        # Checks go on to delete it or take it down, so it must not be someone else's.
        if uri.rpartition("/")[0] not in (
            f"at://{at}/{collection}" for at in (self.did, self.handle)
        ):
            raise Skip(f"needs createRecord to give the new record's URI, but it gave {uri}")
        if reply.get("commit") is None:
            commit, rev = await self.head()
        else:
            commit, rev = reply.need(str, "commit", "cid"), reply.need(str, "commit", "rev")
        return Written(uri, cid, record, commit, rev, reply)

    async def repo(self, method: str, **fields: Any) -> Exchange:
        """Call a com.atproto.repo procedure on this repository. None leaves a field out."""
        given = {name: value for name, value in fields.items() if value is not None}
        return await self.xrpc.procedure(f"com.atproto.repo.{method}", {"repo": self.did, **given})

    async def upload(self, data: bytes, mime_type: str) -> Exchange:
        headers = {"Content-Type": mime_type}
        return await self.xrpc.procedure(UPLOAD_BLOB, body=data, headers=headers)

    async def head(self) -> tuple[str, str]:
        """The CID and revision of the latest commit."""
        reply = await self.server.query(GET_LATEST_COMMIT, {"did": self.did})
        return reply.need(str, "cid"), reply.need(str, "rev")

    async def sign_out(self) -> None:
        if self.refresh_token:
            with suppress(Skip, Inconclusive):
                session = self.server.bearer(self.refresh_token)
                await session.procedure(DELETE_SESSION)

    async def purge(self, prefix: str) -> None:
        """Delete every record in the collections whose NSID starts with `prefix`."""
        described = await self.server.query(DESCRIBE_REPO, {"repo": self.did})
        listed = described.get("collections")
        # What was written counts too, as describeRepo may be one of the things that are broken.
        names = {*self._touched, *map(str, listed if isinstance(listed, list) else ())}
        for collection in sorted(name for name in names if name.startswith(prefix)):
            await self._empty(collection)
        if not self._touched:
            described.require()

    async def _empty(self, collection: str) -> None:
        params = {"repo": self.did, "collection": collection, "limit": 100}
        previous: list[str] = []
        for _ in range(_MAX_PAGES):
            page = await self.server.query(LIST_RECORDS, params)
            listed = page.need(list, "records") if page.require().get("records") else []
            rkeys = [
                page.need(str, "records", index, "uri").rpartition("/")[2]
                for index in range(len(listed))
            ]
            if not rkeys:
                return
            if rkeys == previous:
                break
            previous = rkeys
            writes = [batch_write("delete", collection, rkey) for rkey in rkeys]
            if not (await self.repo("applyWrites", writes=writes)).ok:
                for rkey in rkeys:
                    (await self.repo("deleteRecord", collection=collection, rkey=rkey)).require()
        raise Skip(f"{collection} still lists records after they were deleted")

    async def _authenticate(self, request: Request, send: Send) -> Exchange:
        self.guard(request)
        token = self.access_token
        reply = await Authorization(self.server.origin, f"Bearer {token}")(request, send)
        if reply.error != "ExpiredToken" or not self.refresh_token:
            return reply
        async with self._renewal:
            if token == self.access_token:
                refresher = self.server.bearer(self.refresh_token)
                renewed = await refresher.procedure(REFRESH_SESSION)
                if not renewed.ok:
                    return reply
                self.adopt(renewed)
        return await Authorization(self.server.origin, f"Bearer {self.access_token}")(request, send)


def _text(session: Exchange, name: str) -> str | None:
    value = session.get(name)
    return value if isinstance(value, str) else None


def _collections_written(request: Request) -> set[str]:
    """Empty unless the request is a record write that plainly names every collection."""
    if request.nsid not in _RECORD_WRITES or request.method != "POST":
        return set()
    try:
        body = json.loads(request.body or b"")
        writes = body["writes"] if request.nsid.endswith("applyWrites") else [body]
        return {str(write["collection"]) for write in writes}
    except (ValueError, LookupError, TypeError, RecursionError):
        return set()


def _changes_nothing(request: Request) -> bool:
    if (request.nsid or "").startswith(f"{NAMESPACE}."):
        return True
    if request.method == "POST":
        # A blob that no record refers to is not published, and the server discards it.
        return request.nsid == UPLOAD_BLOB
    return request.method == "GET" and bool(_READS.fullmatch(request.nsid or ""))


async def create_session(server: Xrpc, identifier: str, password: str) -> Exchange:
    credentials = {"identifier": identifier, "password": password}
    return await server.procedure(CREATE_SESSION, credentials)


async def confirm_owner(server: Xrpc, did: str, handle: str, password: str) -> None:
    """A server may name the wrong DID, so ask about the DID itself before anything changes it."""
    described = await server.query(DESCRIBE_REPO, {"repo": did}, audited=False)
    if (_text(described, "handle") or "").lower() == handle.lower():
        return
    # Signing in is slow and rationed, so it comes second.
    if (await create_session(server, did, password)).get("did") != did:
        raise Skip(
            f"the server says that {handle} is {shorten(did, 100)}, "
            "but that DID has another handle and password"
        )
