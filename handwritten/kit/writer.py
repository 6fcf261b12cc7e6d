"""Writes records, and remembers what the repository should then hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from itertools import count
from typing import Any

from atcontract.client.effects import Action as Action
from atcontract.client.endpoints import APPLY_WRITES, CREATE_RECORD, DELETE_RECORD, PUT_RECORD
from atcontract.client.errors import GatewayError
from atcontract.client.forms import batch_write
from atcontract.handwritten.kit.reading import get_record, path_of
from atcontract.protocol.cid import Cid
from atcontract.protocol.data_model import cid_of
from atcontract.protocol.mst_node import layer_of
from atcontract.runner.dsl import Account, BrokenPrerequisite, Context, Exchange

Record = dict[str, Any]
SINGLE = {"create": CREATE_RECORD, "update": PUT_RECORD, "delete": DELETE_RECORD}
_RESENDS = 3


class Method(Enum):
    """A way to write one record: an endpoint, and the action that it takes."""

    CREATE = CREATE_RECORD, "create"
    PUT = PUT_RECORD, "create"
    BATCH_CREATE = APPLY_WRITES, "create"
    PUT_OVER = PUT_RECORD, "update"
    BATCH_UPDATE = APPLY_WRITES, "update"
    DELETE = DELETE_RECORD, "delete"
    BATCH_DELETE = APPLY_WRITES, "delete"

    def __init__(self, nsid: str, action: Action) -> None:
        self.nsid = nsid
        self.action: Action = action

    def __str__(self) -> str:
        return f"{self.nsid.rpartition('.')[2]} ({self.action})"


@dataclass(frozen=True)
class Draft:
    """One write that is yet to be sent. A delete has no record."""

    action: Action
    collection: str
    # None leaves the key to the server.
    rkey: str | None
    record: Record | None = None

    @property
    def path(self) -> str:
        return f"{self.collection}/{self.rkey}"

    @cached_property
    def link(self) -> Cid:
        return cid_of(self.record or {})

    @property
    def cid(self) -> str:
        return str(self.link)

    @property
    def deletion(self) -> "Draft":
        return Draft("delete", self.collection, self.rkey)


def key_in_layer(collection: str, layer: int, stem: str) -> str:
    """A record key that the tree puts in `layer`, so that a few records make a deep tree."""
    keys = (f"{stem}-{number}" for number in count())
    return next(key for key in keys if layer_of(f"{collection}/{key}") == layer)


def result(reply: Exchange, name: str, index: int = 0) -> Any:
    """A field of what a write answered about one record, whichever endpoint it used."""
    batched = reply.request.nsid == APPLY_WRITES
    return reply.get("results", index, name) if batched else reply.get(name)


class Writer:
    """Writes to new collections of one account, by default to the first."""

    def __init__(self, account: Account, *collections: str) -> None:
        self.account = account
        self.did = account.did
        self.collections = collections
        self.collection = collections[0]
        # What the accepted writes have left, by path.
        self.stored: dict[str, Draft] = {}
        self.validate: bool | None = None
        self._versions = count(1)
        # A write whose outcome is unknown. After it, `stored` may be wrong.
        self._lost: GatewayError | None = None

    def plan(
        self,
        action: Action,
        rkey: str | None,
        collection: str | None = None,
        *,
        record: Record | None = None,
    ) -> Draft:
        """By default its record is like no other, with a field that a merge would carry over."""
        collection = collection or self.collection
        if action == "delete":
            return Draft(action, collection, rkey)
        version = next(self._versions)
        unique = {"$type": collection, "text": f"version {version}", f"only{version}": [version]}
        return Draft(action, collection, rkey, record or unique)

    def copy(self, original: Draft, rkey: str) -> Draft:
        """A create that shares a block with `original`. It is for disposable accounts: a server
        that frees shared blocks too early leaves a tree that no delete can mend."""
        return self.plan("create", rkey, original.collection, record=original.record)

    def body(self, nsid: str, *drafts: Draft) -> dict[str, Any]:
        if nsid == APPLY_WRITES:
            batch = [batch_write(d.action, d.collection, d.rkey, d.record) for d in drafts]
            fields: dict[str, Any] = {"writes": batch}
        else:
            (draft,) = drafts
            fields = {"collection": draft.collection, "rkey": draft.rkey, "record": draft.record}
        fields["validate"] = None if nsid == DELETE_RECORD else self.validate
        return {"repo": self.did} | {k: v for k, v in fields.items() if v is not None}

    async def send(self, nsid: str, *drafts: Draft, **fields: Any) -> Exchange:
        """None in `fields` is sent as null."""
        reply = await self._deliver(nsid, drafts, self.body(nsid, *drafts) | fields)
        for index, draft in enumerate(drafts if reply.ok else ()):
            if draft.rkey is None:
                if not isinstance(uri := result(reply, "uri", index), str):
                    raise BrokenPrerequisite("needs a write's answer to name the key that it chose")
                draft = replace(draft, rkey=uri.rpartition("/")[2])
            self._remember(draft)
        return reply

    async def prepare(self, *drafts: Draft) -> None:
        """Make writes that a check rests on, as one batch if the server takes that."""
        if len(drafts) == 1 or not (await self.send(APPLY_WRITES, *drafts)).ok:
            for draft in drafts:
                (await self.send(SINGLE[draft.action], draft)).require()

    async def send_valid(self, nsid: str, *drafts: Draft, **fields: Any) -> Exchange:
        """If the server refuses these but stores them all the same, they are remembered, so that
        one fault does not show again in every later comparison."""
        reply = await self.send(nsid, *drafts, **fields)
        if not reply.ok:
            shown = await get_record(self.account.server, self.did, drafts[0].path)
            for draft in drafts if shown.get("value") == drafts[0].record else ():
                self._remember(draft)
        return reply

    def cids(self, collection: str | None = None) -> dict[str, str]:
        return {p: d.cid for p, d in self.stored.items() if collection in (None, d.collection)}

    def path_of(self, uri: object) -> str:
        return path_of(uri, self.did, self.account.handle)

    async def _deliver(self, nsid: str, drafts: Sequence[Draft], body: Record) -> Exchange:
        """Send a write again if a gateway answered for the server, and it left no trace."""
        resends = _RESENDS
        while self._lost is None:
            try:
                return await self.account.xrpc.procedure(nsid, body)
            except GatewayError as problem:
                resends -= 1
                if resends < 0 or not await self._can_send_again(drafts):
                    self._lost = problem
        raise self._lost

    async def _can_send_again(self, drafts: Sequence[Draft]) -> bool:
        if any(draft.rkey is None for draft in drafts):
            return False
        for path in {drafts[0].path, drafts[-1].path}:
            # Unaudited, or a lost answer would bring findings that a good link does not.
            shown = await get_record(self.account.server, self.did, path, audited=False)
            known = self.stored.get(path)
            if shown.status >= 500 or shown.get("value") != (known and known.record):
                return False
        return True

    def _remember(self, draft: Draft) -> None:
        if draft.action == "delete":
            self.stored.pop(draft.path, None)
        else:
            self.stored[draft.path] = draft


async def open_writer(ctx: Context, *more: str) -> Writer:
    """On the check's account `alice`, with a collection and one for each name in `more`."""
    return Writer(await ctx.account("alice"), ctx.collection(), *map(ctx.collection, more))
