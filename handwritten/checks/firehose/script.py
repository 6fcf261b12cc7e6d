"""Writes of every kind, each with the operations that its commit must list."""

import asyncio
from dataclasses import dataclass
from itertools import count
from typing import Any

from atcontract.client.forms import batch_write
from atcontract.handwritten.checks.repository.ledger import key_in_layer
from atcontract.protocol.cid import Cid
from atcontract.protocol.data_model import cid_of, from_json
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.mst_build import Op
from atcontract.runner.dsl import Account, Context, Exchange

# The tree layer of each key in the batch, in key order. Tall keys stand beside short ones, so that
# adding or removing one splits or joins nodes that the commit does not otherwise touch.
_LAYERS = (0, 0, 1, 0, 2, 0, 0, 1, 0, 3, 0, 1, 0, 0, 2, 0, 1, 0, 4, 0, 0, 2, 1, 0, 3, 0, 0, 1, 0, 0)
_RACERS = 4
# Large, yet within the smallest request limit that servers are known to have.
_LARGE_TEXT = "atcontract " * 8000


@dataclass(frozen=True)
class Change:
    path: str
    # None deletes the record.
    record: dict[str, Any] | None


@dataclass(frozen=True)
class Write:
    name: str
    ops: list[Op]
    reply: Exchange
    racing: bool = False


def action_of(op: Op) -> str:
    return "delete" if op.cid is None else "update" if op.prev else "create"


class Script:
    """No path takes the same value twice or is deleted twice, so an op identifies its write."""

    def __init__(self, ctx: Context, account: Account) -> None:
        self.writes: list[Write] = []
        self.refused: list[Write] = []
        self._account = account
        self._collections = ctx.collection("stream"), ctx.collection("stream")
        self._held: dict[str, Cid] = {}
        self._numbers = count()
        self._racing = False

    async def marker(self, name: str) -> Write:
        """A plain write that the script cannot do without."""
        write = await self._one(name, "createRecord", self._new(self._path(name)))
        write.reply.require()
        return write

    async def one_by_one(self) -> None:
        first, second, twin, swapped = map(self._path, ("first", "second", "twin", "swapped"))
        original = self._new(first)
        await self._one("createRecord", "createRecord", original)
        await self._one("the same bytes again", "createRecord", Change(twin, original.record))
        await self._one("putRecord, creating", "putRecord", self._new(second))
        replaced = self._new(second)
        await self._one("putRecord, updating", "putRecord", replaced)
        swap = str(self._held.get(second, ""))
        await self._one("putRecord with a swap", "putRecord", self._new(second), swapRecord=swap)
        await self._one("deleteRecord", "deleteRecord", Change(first, None))
        await self._one("bytes that had gone", "putRecord", Change(swapped, replaced.record))
        swap = str(self._held.get(swapped, ""))
        gone = Change(swapped, None)
        await self._one("deleteRecord with a swap", "deleteRecord", gone, swapRecord=swap)
        await self._one("an update to bytes held", "putRecord", Change(second, original.record))
        stale, lost = str(Cid.for_cbor(b"")), self._new(self._path("refused"))
        await self._one("a stale swapCommit", "createRecord", lost, swapCommit=stale)
        large = self._new(self._path("large"), text=_LARGE_TEXT)
        await self._one("a large record", "createRecord", large)
        await self._one("deleting a large record", "deleteRecord", Change(large.path, None))
        await self._with_blob()
        await self._without_effect()

    async def in_a_deep_tree(self) -> None:
        paths = [self._path_in(layer, f"k{2 * n:02}") for n, layer in enumerate(_LAYERS)]
        if not (await self._batch("applyWrites, creating", *map(self._new, paths))).reply.ok:
            return
        tallest = self._path_in(5, "k25")
        await self._one("a create that adds a layer", "createRecord", self._new(tallest))
        await self._one("a create that splits", "putRecord", self._new(self._path_in(3, "k11")))
        await self._one("a create in a leaf", "createRecord", self._new(self._path_in(0, "k37")))
        moved = self._new(paths[6])
        await self._one("an update in a leaf", "putRecord", moved)
        await self._one("a delete that joins", "deleteRecord", Change(paths[18], None))
        await self._one("a delete that empties a leaf", "deleteRecord", Change(paths[3], None))
        # The subtree on the one side stays as it was, yet undoing the delete has to look into it.
        await self._one("a delete with nothing after it", "deleteRecord", Change(paths[2], None))
        await self._one("a delete with nothing before it", "deleteRecord", Change(paths[22], None))
        await self._one("a delete that drops a layer", "deleteRecord", Change(tallest, None))
        await self._batch(
            "applyWrites, mixed",
            Change(paths[9], None),
            self._new(paths[14]),
            self._new(f"{self._collections[1]}/elsewhere"),
            self._new(self._path_in(2, "k53")),
            Change(moved.path, None),
            Change(self._path("moved"), moved.record),
        )
        await self._batch("applyWrites, updating", self._new(paths[0]), self._new(paths[24]))
        run = [Change(path, None) for path in paths[19:27] if path in self._held]
        await self._batch("applyWrites, deleting", *run)

    async def race(self) -> None:
        """Each racer has its own paths, so any order of commits is right."""

        async def racer(path: str) -> None:
            await self._one("a racing createRecord", "createRecord", self._new(path))
            await self._one("a racing putRecord", "putRecord", self._new(path))
            await self._batch("a racing applyWrites", *(self._new(path + end) for end in "ab"))
            if path in self._held:
                await self._one("a racing deleteRecord", "deleteRecord", Change(path, None))

        self._racing = True
        outcomes = await asyncio.gather(
            *(racer(self._path(f"race{n}")) for n in range(_RACERS)), return_exceptions=True
        )
        self._racing = False
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome

    async def _with_blob(self) -> None:
        upload = await self._account.upload(
            self._collections[0].encode(), "application/octet-stream"
        )
        try:
            change = self._new(self._path("blob"), file=upload.get("blob"))
            from_json(change.record)
        except ProtocolError:
            return
        await self._one("a record with a blob", "createRecord", change)

    async def _without_effect(self) -> None:
        """These may commit or not. Whatever they broadcast has to keep the rules for events."""
        same = _fields(self._new(self._path("unchanged")))
        for _ in range(2):
            await self._account.repo("putRecord", **same)
        await self._account.repo("deleteRecord", **_fields(Change(self._path("absent"), None)))
        # A batch that fails part of the way through must leave no mark on the next commit.
        creates = [self._new(self._path(rkey)) for rkey in ("abandoned", "unchanged")]
        writes = [batch_write("create", *_place(each), each.record) for each in creates]
        await self._account.repo("applyWrites", writes=writes)

    def _path(self, rkey: str) -> str:
        return f"{self._collections[0]}/{rkey}"

    def _path_in(self, layer: int, prefix: str) -> str:
        return self._path(key_in_layer(self._collections[0], layer, prefix))

    def _new(self, path: str, **fields: Any) -> Change:
        collection = path.partition("/")[0]
        return Change(path, {"$type": collection, "number": next(self._numbers), **fields})

    def _op(self, change: Change) -> Op:
        cid = cid_of(change.record) if change.record else None
        return Op(change.path, cid, self._held.get(change.path))

    async def _one(self, name: str, method: str, change: Change, **swaps: str) -> Write:
        reply = await self._account.repo(method, **_fields(change), **swaps)
        return self._note(name, [self._op(change)], reply)

    async def _batch(self, name: str, *changes: Change) -> Write:
        ops = [self._op(change) for change in changes]
        writes = [
            batch_write(action_of(op), *_place(change), change.record)
            for op, change in zip(ops, changes, strict=True)
        ]
        return self._note(name, ops, await self._account.repo("applyWrites", writes=writes))

    def _note(self, name: str, ops: list[Op], reply: Exchange) -> Write:
        write = Write(name, [op for op in ops if op.cid != op.prev], reply, self._racing)
        if reply.ok and write.ops:
            self.writes.append(write)
            for path, cid, _ in write.ops:
                if cid:
                    self._held[path] = cid
                else:
                    del self._held[path]
        elif 400 <= reply.status < 500:
            self.refused.append(write)
        return write


def _fields(change: Change) -> dict[str, Any]:
    collection, rkey = _place(change)
    return {"collection": collection, "rkey": rkey, "record": change.record}


def _place(change: Change) -> tuple[str, str]:
    collection, _, rkey = change.path.partition("/")
    return collection, rkey
