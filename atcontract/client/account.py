"""A signed-in account."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain
from random import randint
from typing import Any, ParamSpec

from atcontract.client.effects import record_writes
from atcontract.client.endpoints import (
    CREATE_SESSION,
    DELETE_SESSION,
    DESCRIBE_REPO,
    GET_LATEST_COMMIT,
    GET_PROOF,
    GET_RECORD,
    LIST_RECORDS,
    REFRESH_SESSION,
    UPLOAD_BLOB,
)
from atcontract.client.errors import BrokenPrerequisite, Forbidden, Inconclusive, Skip
from atcontract.client.exchange import Authorization, Exchange, Request, Send
from atcontract.client.forms import batch_write
from atcontract.client.listing import follow_cursors
from atcontract.client.xrpc import Xrpc
from atcontract.protocol.car import read_car
from atcontract.protocol.commit import read_commit
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.syntax import is_nsid
from atcontract.protocol.text import shorten

# example.com is reserved, so no real lexicon can ever live here.
NAMESPACE = "com.example.atcontract"

# A lax server runs a procedure on GET too, and getAccountInviteCodes creates codes.
_READS = re.compile(r".*\.(get|list|describe|check|resolve|search|query)(?!AccountInviteCodes)\w*")
_PAGE = 100
_MAX_PAGES = 400
_LISTINGS_AT_ONCE = 8
_TRIES = 3

P = ParamSpec("P")
# A collection and a record key.
RecordPath = tuple[str, str]


@dataclass(frozen=True)
class Written:
    """A record that was just created."""

    uri: str
    cid: str
    value: dict[str, Any]
    reply: Exchange
    # The CID and revision of the commit that made it, or why they are not known.
    _made_by: tuple[str, str] | str

    @property
    def commit(self) -> str:
        return self._head[0]

    @property
    def rev(self) -> str:
        return self._head[1]

    @property
    def _head(self) -> tuple[str, str]:
        if isinstance(self._made_by, str):
            raise BrokenPrerequisite(self._made_by)
        return self._made_by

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
    """A signed-in account, which refuses to send what could harm it."""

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
        written = {write.collection for write in record_writes(request)}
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
        try:
            if reply.get("commit") is None:
                made_by = await self.head()
            else:
                made_by = reply.need(str, "commit", "cid"), reply.need(str, "commit", "rev")
        except Skip as unknown:
            return Written(uri, cid, record, reply, str(unknown))
        return Written(uri, cid, record, reply, made_by)

    async def repo(self, method: str, **fields: Any) -> Exchange:
        """Call a com.atproto.repo procedure on this repository. None leaves a field out."""
        given = {name: value for name, value in fields.items() if value is not None}
        return await self.xrpc.procedure(f"com.atproto.repo.{method}", {"repo": self.did, **given})

    async def upload(self, data: bytes, mime_type: str) -> Exchange:
        headers = {"Content-Type": mime_type}
        return await self.xrpc.procedure(UPLOAD_BLOB, body=data, headers=headers, repeatable=True)

    async def head(self) -> tuple[str, str]:
        """The CID and revision of the latest commit."""
        reply = await self.server.query(GET_LATEST_COMMIT, {"did": self.did})
        if not reply.ok:
            # Any proof starts at the latest commit, that of a missing record too.
            path = {"did": self.did, "collection": f"{self.namespace}.note", "rkey": "none"}
            proof = await self.server.query(GET_PROOF, path, audited=False)
            with suppress(ProtocolError):
                commit = read_commit(read_car(proof.body), did=self.did)
                return str(commit.cid), commit.rev
        return reply.need(str, "cid"), reply.need(str, "rev")

    async def sign_out(self) -> None:
        if self.refresh_token:
            with suppress(Skip, Inconclusive):
                session = self.server.bearer(self.refresh_token)
                await session.procedure(DELETE_SESSION)

    async def purge(self, prefix: str, sparing: Collection[RecordPath] = ()) -> None:
        """Delete every record in the collections whose NSID starts with `prefix`.

        It goes on past a problem, and raises the first at the end.
        """
        # What was written counts too, as describeRepo may be one of the things that are broken.
        names, found = set(self._touched), set()
        problems: list[Exception] = []
        with _noting(problems if not names else []):
            described = await insist(self.server.query, DESCRIBE_REPO, {"repo": self.did})
            names.update(map(str, described.need(list, "collections")))
        unlisted = iter(sorted(name for name in names if name.startswith(prefix)))

        async def list_some() -> None:
            for collection in unlisted:
                with _noting(problems):
                    found.update(await self._paths_in(collection))

        await asyncio.gather(*(list_some() for _ in range(_LISTINGS_AT_ONCE)))
        await self.delete_records(sorted(found.difference(sparing)))
        if problems:
            raise problems[0]

    async def delete_records(self, paths: Sequence[RecordPath]) -> None:
        """In few commits. It goes on past a problem, and raises the first at the end."""
        problems: defaultdict[str, list[Exception]] = defaultdict(list)
        for start in range(0, len(paths), _PAGE):
            batch = paths[start : start + _PAGE]
            with suppress(Skip, Inconclusive):
                writes = [batch_write("delete", *path) for path in batch]
                if (await self.repo("applyWrites", writes=writes)).ok:
                    continue
            for collection, rkey in batch:
                if len(problems[collection]) < _TRIES:
                    with _noting(problems[collection]):
                        await self._delete(collection, rkey)
        for problem in chain(*problems.values()):
            raise problem

    async def _delete(self, collection: str, rkey: str) -> None:
        try:
            await insist(self.repo, "deleteRecord", collection=collection, rkey=rkey)
        except Skip:
            # A server may refuse to delete what is gone, or delete and answer with an error.
            if not await self._lacks(collection, rkey):
                raise

    async def _lacks(self, collection: str, rkey: str) -> bool:
        """Whether the server says that there is no such record."""
        params = {"repo": self.did, "collection": collection, "rkey": rkey}
        reply = await self.server.query(GET_RECORD, params, audited=False)
        if reply.error == "RecordNotFound" or (reply.status in (400, 404) and is_nsid(collection)):
            return True
        # Some servers pass the question for an absent record on to an appview, or fail on it.
        return not reply.ok and (collection, rkey) not in await self._paths_in(collection)

    async def _paths_in(self, collection: str) -> list[RecordPath]:
        # A page size of its own keeps a cache in front of the server from answering.
        params = {"repo": self.did, "collection": collection, "limit": randint(_PAGE // 2, _PAGE)}
        listing = await follow_cursors(
            lambda cursor: insist(self.server.query, LIST_RECORDS, params | {"cursor": cursor}),
            "records",
            max_pages=_MAX_PAGES,
        )
        uris = (record.get("uri") for record in listing.items if isinstance(record, dict))
        return [(collection, uri.rpartition("/")[2]) for uri in uris if isinstance(uri, str)]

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


async def insist(
    call: Callable[P, Awaitable[Exchange]], *args: P.args, **kwargs: P.kwargs
) -> Exchange:
    """Require success of a call that does no harm twice, trying again after a passing fault."""
    for _ in range(_TRIES - 1):
        with suppress(Inconclusive):
            if (reply := await call(*args, **kwargs)).status < 500:
                return reply.require()
    return (await call(*args, **kwargs)).require()


@contextmanager
def _noting(problems: list[Exception]) -> Iterator[None]:
    try:
        yield
    except (Skip, Inconclusive) as problem:
        problems.append(problem)


def _changes_nothing(request: Request) -> bool:
    if (request.nsid or "").startswith(f"{NAMESPACE}."):
        return True
    if request.method == "POST":
        # A blob that no record refers to is not published, and the server discards it.
        return request.nsid == UPLOAD_BLOB
    return request.method == "GET" and bool(_READS.fullmatch(request.nsid or ""))


async def create_session(server: Xrpc, identifier: str, password: str) -> Exchange:
    credentials = {"identifier": identifier, "password": password}
    return await server.procedure(CREATE_SESSION, credentials, repeatable=True)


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
