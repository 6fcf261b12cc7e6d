"""Faults in how an event follows from the ones before it."""

from atcontract.protocol.frames import ERROR, Frame
from atcontract.protocol.mst import verify_tree
from atcontract.protocol.tid import next_tid
from tests.live.firehose.tampering import BRISK, STREAM
from tests.rig import Archive, fault
from tests.rig.backstage import caller, latest_seq


async def _without_blocks(call, unwanted):
    """Commits less the blocks that `unwanted(car, tree before)` names."""
    async for frame in call.frames():
        if frame.type == "#commit":
            car = Archive.read(frame.payload["blocks"])
            known = call.state.setdefault(frame.payload["repo"], {})
            known |= car.blocks
            if root := frame.payload.get("prevData"):
                for cid in unwanted(car, verify_tree(known, root, partial=True)):
                    car.blocks.pop(cid, None)
                frame.payload["blocks"] = bytes(car)
        yield frame


@fault({"firehose.commit.chain": "since"}, on="repo.applyWrites", mode="mutate", options=BRISK)
async def failed_batch_advances_since(call):
    """After a failed batch, the next commit follows a rev that was never sent. cirrus@5920074"""
    reply = await call.forward()
    if reply.status == 500 or (reply.status == 400 and reply.json["error"] == "BlobNotFound"):
        head = await call.xrpc("sync.getLatestCommit", did=caller(call) or "")
        call.state[head.json.get("rev", "")] = next_tid()


@failed_batch_advances_since.also(STREAM)
async def _(call):
    async for frame in call.frames():
        if frame.payload.get("since") in call.state:
            frame.payload["since"] = call.state[frame.payload["since"]]
        yield frame


# A server of its own, as the run finds the latest seq only in a short history.
@fault(
    {"firehose.cursor.replay": "caught-up"},
    on=STREAM,
    options=BRISK,
    stack={"second_pds": False, "invites": True},
    needs_silence=True,
)
async def latest_cursor_taken_for_future(call):
    """A consumer that is fully caught up is told FutureCursor. arroba@089a069"""
    if call.query.get("cursor") == str(latest_seq(call)):
        call.reply.close_code = 1008
        yield Frame({"op": ERROR}, {"error": "FutureCursor", "message": "Cursor in the future."})
        return
    async for frame in call.frames():
        yield frame


@fault({"firehose.event.fields": "commit"}, on=STREAM, options=BRISK)
async def null_prev_data_on_first_commit(call):
    """A repository's first commit has a prevData of null. arroba@6b7c3b6"""
    async for frame in call.frames():
        if frame.type == "#commit":
            frame.payload.setdefault("prevData", None)
        yield frame


@fault({"firehose.commit.inversion": "enough-nodes"}, on=STREAM, mode="mutate", options=BRISK)
async def commit_lacks_unchanged_proof_nodes(call):
    """Only new tree nodes are sent, not the neighbours that inversion needs. tranquil@180de29"""
    async for frame in _without_blocks(call, lambda car, old: old.nodes - {car.commit["data"]}):
        yield frame


@fault({"firehose.commit.blocks": "created-records"}, on=STREAM, mode="mutate", options=BRISK)
async def commit_lacks_record_stored_before(call):
    """A record's block is left out when another key already holds it. Repository spec"""
    async for frame in _without_blocks(call, lambda _, old: old.records.values()):
        yield frame


@fault({"firehose.cursor.catches-up": "from-earlier"}, on=STREAM, options=BRISK)
async def event_repeated_at_cutover(call):
    """The live tail starts again from the last replayed event. Event stream spec"""
    last_replayed, held = latest_seq(call) if "cursor" in call.query else -1, None
    async for frame in call.frames():
        if held:
            yield held
        held = frame if frame.payload.get("seq") == last_replayed else None
        yield frame
