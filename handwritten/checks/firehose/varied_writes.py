"""Writes of every kind, each with the operations that its commit must list."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from atcontract.client.endpoints import APPLY_WRITES, DELETE_RECORD, PUT_RECORD
from atcontract.handwritten.kit.media import png
from atcontract.handwritten.kit.writer import SINGLE, Draft, Writer, key_in_layer
from atcontract.protocol.cid import Cid
from atcontract.protocol.data_model import from_json
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.mst_build import Op
from atcontract.runner.dsl import Exchange

# The tree layer of each key in the batch, in key order. Tall keys stand beside short ones, so that
# adding or removing one splits or joins nodes that the commit does not otherwise touch.
_LAYERS = (0, 0, 1, 0, 2, 0, 0, 1, 0, 3, 0, 1, 0, 0, 2, 0, 1, 0, 4, 0, 0, 2, 1, 0, 3, 0, 0, 1, 0, 0)
# Large, yet within the smallest request limit that servers are known to have.
_LARGE_TEXT = "atcontract " * 8000


@dataclass(frozen=True)
class SentWrite:
    """A write call, its answer, and the ops that its commit must list."""

    name: str
    ops: list[Op]
    reply: Exchange
    racing: bool


class VariedWrites:
    """No path takes the same value twice or is deleted twice, so an op identifies its write."""

    def __init__(self, writer: Writer) -> None:
        self.accepted: list[SentWrite] = []
        self.refused: list[SentWrite] = []
        self._writer, self._plan = writer, writer.plan

    async def marker(self, name: str) -> SentWrite:
        """A plain write whose event marks a place on the stream."""
        write = await self._send(name, self._plan("create", name))
        write.reply.require()
        return write

    async def a_few(self, opening: str) -> None:
        """One ordinary write by each other endpoint, for an account that the user cares about."""
        await self._send("putRecord, updating", self._plan("update", opening))
        batch = self._plan("create", "batched"), self._plan("delete", opening)
        await self._send("applyWrites, mixed", *batch)
        await self._send("deleteRecord", batch[0].deletion)

    async def one_by_one(self) -> None:
        send, plan, collection = self._send, self._plan, self._writer.collection
        original, replaced = plan("create", "first"), plan("update", "second")
        await send("createRecord", original)
        await send("the same bytes again", plan("create", "copy", record=original.record))
        await send("putRecord, creating", plan("create", "second"), nsid=PUT_RECORD)
        await send("putRecord, updating", replaced)
        await send("putRecord with a swap", plan("update", "second"), swapRecord=replaced.cid)
        await send("deleteRecord", original.deletion)
        revived = plan("create", "swapped", record=replaced.record)
        await send("bytes that had gone", revived, nsid=PUT_RECORD)
        await send("deleteRecord with a swap", revived.deletion, swapRecord=revived.cid)
        await send("an update to bytes held", plan("update", "second", record=original.record))
        await send("a stale swapCommit", plan("create", "lost"), swapCommit=str(Cid.for_cbor(b"")))
        large = plan("create", "large", record={"$type": collection, "text": _LARGE_TEXT})
        await send("a large record", large)
        await send("deleting a large record", large.deletion)
        await self._with_blob()
        await self._without_effect()

    async def in_a_deep_tree(self) -> None:
        send, plan = self._send, self._plan

        def create(layer: int, stem: str) -> Draft:
            return plan("create", key_in_layer(self._writer.collection, layer, stem))

        tree = [create(layer, f"k{2 * number:02}") for number, layer in enumerate(_LAYERS)]
        if not (await send("applyWrites, creating", *tree)).reply.ok:
            return
        tallest, moved = create(5, "k25"), plan("update", tree[6].rkey)
        await send("a create that adds a layer", tallest)
        await send("a create that splits", create(3, "k11"), nsid=PUT_RECORD)
        await send("a create in a leaf", create(0, "k37"))
        await send("an update in a leaf", moved)
        await send("a delete that joins", tree[18].deletion)
        await send("a delete that empties a leaf", tree[3].deletion)
        # The subtree on the one side stays as it was, yet undoing the delete has to look into it.
        await send("a delete with nothing after it", tree[2].deletion)
        await send("a delete with nothing before it", tree[22].deletion)
        await send("a delete that drops a layer", tallest.deletion)
        await send(
            "applyWrites, mixed",
            tree[9].deletion,
            plan("update", tree[14].rkey),
            plan("create", "elsewhere", self._writer.collections[1]),
            create(2, "k53"),
            moved.deletion,
            plan("create", "moved", record=moved.record),
        )
        await send("applyWrites, updating", *(plan("update", tree[n].rkey) for n in (0, 24)))
        run = [draft.deletion for draft in tree[19:27] if draft.path in self._writer.stored]
        await send("applyWrites, deleting", *run)

    async def race(self, rkey: str) -> None:
        """One of several racers. Each has its own paths, so any order of commits is right."""
        send, plan = partial(self._send, racing=True), self._plan
        await send("a racing createRecord", first := plan("create", rkey))
        await send("a racing putRecord", plan("update", rkey))
        await send("a racing applyWrites", *(plan("create", rkey + end) for end in "ab"))
        if first.path in self._writer.stored:
            await send("a racing deleteRecord", first.deletion)

    async def _with_blob(self) -> None:
        collection = self._writer.collection
        upload = await self._writer.account.upload(png(collection).data, "image/png")
        record = {"$type": collection, "file": upload.get("blob")}
        try:
            from_json(record)
        except ProtocolError:
            return
        await self._send("a record with a blob", self._plan("create", "blob", record=record))

    async def _without_effect(self) -> None:
        """These may commit or not. Whatever they broadcast has to keep the rules for events."""
        writer, plan = self._writer, self._plan
        unchanged = plan("create", "unchanged")
        for _ in range(2):
            await writer.send(PUT_RECORD, unchanged)
        await writer.send(DELETE_RECORD, plan("delete", "absent"))
        # A batch that fails part of the way through must leave no mark on the next commit.
        await writer.send(APPLY_WRITES, plan("create", "abandoned"), plan("create", "unchanged"))

    async def _send(
        self, name: str, *drafts: Draft, nsid: str = "", racing: bool = False, **swaps: Any
    ) -> SentWrite:
        nsid = nsid or (APPLY_WRITES if drafts[1:] else SINGLE[drafts[0].action])
        before = {path: draft.link for path, draft in self._writer.stored.items()}
        ops = [Op(d.path, d.link if d.record else None, before.get(d.path)) for d in drafts]
        reply = await self._writer.send(nsid, *drafts, **swaps)
        write = SentWrite(name, [op for op in ops if op.cid != op.prev], reply, racing)
        if reply.ok and write.ops:
            self.accepted.append(write)
        elif 400 <= reply.status < 500:
            self.refused.append(write)
        return write
