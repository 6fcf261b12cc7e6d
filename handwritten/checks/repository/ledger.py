"""Our own model of some collections in a repository, kept in step with the writes we send."""

from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Literal

from atcontract.client.endpoints import APPLY_WRITES, CREATE_RECORD, DELETE_RECORD, PUT_RECORD
from atcontract.client.forms import batch_write
from atcontract.handwritten.kit.reading import get_record, path_of
from atcontract.protocol.cid import Cid
from atcontract.protocol.data_model import cid_of
from atcontract.protocol.mst_node import layer_of
from atcontract.runner.dsl import Account, Context, Exchange, Skip

Action = Literal["create", "update", "delete"]
Record = dict[str, Any]
# Every way to write one record.
WAYS: list[tuple[str, Action]] = [
    (CREATE_RECORD, "create"),
    (PUT_RECORD, "create"),
    (APPLY_WRITES, "create"),
    (PUT_RECORD, "update"),
    (APPLY_WRITES, "update"),
    (DELETE_RECORD, "delete"),
    (APPLY_WRITES, "delete"),
]


def key_in_layer(collection: str, layer: int, stem: str) -> str:
    """A record key that the tree puts in `layer`, so that a few records make a deep tree."""
    keys = (f"{stem}-{number}" for number in count())
    return next(key for key in keys if layer_of(f"{collection}/{key}") == layer)


def way_name(method: str, action: str) -> str:
    return f"{method.rpartition('.')[2]} ({action})"


@dataclass(frozen=True)
class Write:
    action: Action
    collection: str
    # None leaves the key to the server.
    rkey: str | None
    record: Record | None = None

    @property
    def path(self) -> str:
        return f"{self.collection}/{self.rkey}"

    @property
    def cid(self) -> Cid:
        return cid_of(self.record or {})


class Ledger:
    """The first collection is the default. All must be new, and so empty."""

    def __init__(self, account: Account, *collections: str) -> None:
        self.account = account
        self.collections = collections
        self.records: dict[str, Record] = {}
        self._versions = count(1)

    @classmethod
    async def open(cls, ctx: Context, *more: str) -> "Ledger":
        """On the check's account `alice`, with a collection and one for each name in `more`."""
        return cls(await ctx.account("alice"), ctx.collection(), *map(ctx.collection, more))

    def plan(
        self,
        action: Action,
        rkey: str | None,
        collection: str | None = None,
        *,
        record: Record | None = None,
    ) -> Write:
        """By default its record is like no other, with a field that a merge would carry over."""
        collection = collection or self.collections[0]
        if action == "delete":
            return Write(action, collection, rkey)
        version = next(self._versions)
        unique = {"$type": collection, "text": f"version {version}", f"only{version}": [version]}
        return Write(action, collection, rkey, record or unique)

    def copy(self, original: Write, rkey: str) -> Write:
        """A create that shares a block with `original`, if the account can be put at risk: a
        server that frees shared blocks too early leaves a tree that no delete can mend."""
        record = original.record if self.account.disposable else None
        return self.plan("create", rkey, original.collection, record=record)

    def body(self, method: str, *writes: Write) -> dict[str, Any]:
        if method == APPLY_WRITES:
            batch = [batch_write(w.action, w.collection, w.rkey, w.record) for w in writes]
            return {"repo": self.account.did, "writes": batch}
        (write,) = writes
        fields = {"collection": write.collection, "rkey": write.rkey, "record": write.record}
        return {"repo": self.account.did} | {k: v for k, v in fields.items() if v is not None}

    async def send(self, method: str, *writes: Write, **fields: Any) -> Exchange:
        """Send writes, and enter them if the server accepts. None in `fields` is sent as null."""
        reply = await self.account.xrpc.procedure(method, self.body(method, *writes) | fields)
        if reply.ok:
            for index, write in enumerate(writes):
                self.enter(write if write.rkey else self._keyed(write, reply, index))
        return reply

    async def stock(self, *writes: Write) -> None:
        """Writes that a check needs in place, as one batch if the server takes that."""
        if len(writes) > 1 and (await self.send(APPLY_WRITES, *writes)).ok:
            return
        for write in writes:
            method = {"create": CREATE_RECORD, "update": PUT_RECORD, "delete": DELETE_RECORD}[
                write.action
            ]
            (await self.send(method, write)).require()

    async def settle(self, *writes: Write) -> None:
        """After a valid write was refused: if it took effect all the same, enter it, so that
        one fault does not show again in every later comparison."""
        first = writes[0]
        reply = await get_record(self.account.server, self.account.did, first.path)
        if reply.get("value") == first.record:
            for write in writes:
                self.enter(write)

    def enter(self, write: Write) -> None:
        if write.record is None:
            self.records.pop(write.path, None)
        else:
            self.records[write.path] = write.record

    def cids(self, collection: str | None = None) -> dict[str, str]:
        prefix = f"{collection}/" if collection else ""
        return {p: str(cid_of(r)) for p, r in self.records.items() if p.startswith(prefix)}

    def path_of(self, uri: object) -> str:
        return path_of(uri, self.account.did, self.account.handle)

    def _keyed(self, write: Write, reply: Exchange, index: int) -> Write:
        uri = reply.get("uri") or reply.get("results", index, "uri")
        if not isinstance(uri, str):
            raise Skip("needs the answer to a write to name the key that the server chose")
        return replace(write, rkey=uri.rpartition("/")[2])
