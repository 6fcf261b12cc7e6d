"""Writes that change nothing, writes that change more than they say, and their answers."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from atcontract.client import endpoints
from atcontract.client.forms import batch_write
from atcontract.handwritten.kit.known_lexicons import LIKE
from atcontract.handwritten.kit.writer import Writer
from atcontract.runner.dsl import Account, Exchange, Skip

from .scenario import scenario
from .servers import ComparedServer

_TRIES = 3


def _create(collection: str, rkey: str) -> dict[str, Any]:
    return batch_write("create", collection, rkey, {"$type": collection})


async def _commits(
    alice: Account, write: Callable[[], Awaitable[Exchange]]
) -> tuple[bool, Exchange]:
    # Someone else may write to the account meanwhile, but hardly every time.
    for _ in range(_TRIES):
        before = await alice.head()
        reply = await write()
        if await alice.head() == before:
            return False, reply
    return True, reply


@scenario("write.unchanged-put", "mutate", endpoints.PUT_RECORD, endpoints.GET_LATEST_COMMIT)
async def unchanged_put(server: ComparedServer) -> None:
    """Putting a record that is already there, unchanged, makes no commit.

    Bots put the same record again and again, and each commit goes out to the whole network.
    """
    alice = await server.account()
    written = await alice.write(collection=server.collection())
    where = {"collection": written.collection, "rkey": written.rkey}
    put = partial(alice.repo, "putRecord", record=written.value, **where)
    moved, reply = await _commits(alice, put)
    server.compare("makes a commit", moved, reply.require())


@scenario("write.absent-delete", "mutate", endpoints.DELETE_RECORD, endpoints.GET_LATEST_COMMIT)
async def absent_delete(server: ComparedServer) -> None:
    """Deleting a record that is not there makes no commit.

    Apps retry deletes, and consumers cannot undo a commit that deletes what was not there.
    """
    alice = await server.account()
    delete = partial(alice.repo, "deleteRecord", collection=server.collection(), rkey="absent")
    # Whether the delete succeeds is for repo.delete.gone to judge.
    server.compare("makes a commit", *await _commits(alice, delete))


@scenario("write.validation-status", "mutate", endpoints.CREATE_RECORD)
async def validation_status(server: ComparedServer) -> None:
    """Each write method reports a validationStatus for a record of an unknown type.

    It is how an app learns that nobody has checked its record against the lexicon.
    """
    alice, collection = await server.account("disposable"), server.collection()
    record = {"collection": collection, "record": {"$type": collection}}
    created = (await alice.repo("createRecord", **record)).require()
    put = await alice.repo("putRecord", rkey="put", **record)
    batch = await alice.repo("applyWrites", writes=[_create(collection, "batched")])
    for method, reply, result in (
        ("createRecord", created, created.json),
        ("putRecord", put, put.json),
        ("applyWrites", batch, batch.get("results", 0)),
    ):
        if reply.ok and isinstance(result, dict):
            server.compare(f"{method} reports it", "validationStatus" in result, reply)


@scenario("write.type-filled-in", "mutate", endpoints.CREATE_RECORD)
async def type_filled_in(server: ComparedServer) -> None:
    """Each write method takes a record that has no $type.

    Scripts and hand-made clients leave it out, as it only repeats the collection.
    """
    alice, collection = await server.account("disposable"), server.collection()
    writer = Writer(alice, collection)
    for nsid in (endpoints.CREATE_RECORD, endpoints.PUT_RECORD, endpoints.APPLY_WRITES):
        method = nsid.rpartition(".")[2]
        reply = await writer.send(nsid, writer.plan("create", method, record={"text": "untyped"}))
        if reply.ok or (await writer.send(nsid, writer.plan("create", method))).ok:
            # A record that is stored without a $type is the finding of data.invalid.refused.
            server.compare_outcome(method, reply)


@scenario("write.empty-batch", "mutate", endpoints.APPLY_WRITES)
async def empty_batch(server: ComparedServer) -> None:
    """applyWrites accepts an empty list of writes.

    Tools that batch their work send the last batch even when nothing is left for it.
    """
    apply = partial((await server.account("disposable")).repo, "applyWrites")
    one_write = partial(apply, writes=[_create(server.collection(), "self")])
    await server.compare_tolerance("no writes", await apply(writes=[]), one_write)


@scenario(
    "write.repeated-like",
    "mutate",
    endpoints.CREATE_RECORD,
    endpoints.GET_RECORD,
    endpoints.DELETE_RECORD,
)
async def repeated_like(server: ComparedServer) -> None:
    """Creating a second like of one subject removes the first.

    Bluesky apps remove one like to unlike a post, so a second one would stay for ever.
    """
    alice = await server.account("disposable")
    liked = await alice.write(collection=server.collection())
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    like = {"subject": {"uri": liked.uri, "cid": liked.cid}, "createdAt": now}
    reads = []
    for _ in range(2):
        written = await alice.write(like, collection=LIKE)
        where = {"collection": LIKE, "rkey": written.rkey}
        server.defer(partial(alice.repo, "deleteRecord", **where))
        reads.append(partial(server.xrpc.query, endpoints.GET_RECORD, {"repo": alice.did, **where}))
    (await reads[1]()).require()
    first = await reads[0]()
    server.compare("the first like", "kept" if first.ok else "removed", first)


@scenario("firehose.op-order", "mutate", endpoints.APPLY_WRITES)
async def op_order(server: ComparedServer) -> None:
    """A #commit lists its ops in the order of the batch that made it.

    Indexers take ops in turn, so a thread written in one batch has to arrive parent first.
    """
    firehose = await server.firehose()
    alice, collection = await server.account("disposable"), server.collection()
    feed = firehose.follow(alice.did)
    # A server that lists ops at random gets eight right once in 40,320 times.
    keys = list("bfdhagce")
    paths = [f"{collection}/{key}" for key in keys]
    (await alice.repo("applyWrites", writes=[_create(collection, key) for key in keys])).require()
    await server.release()
    event = await feed.wait(lambda event: paths[0] in event.paths)
    if event is None or sorted(map(str, event.paths)) != sorted(paths):
        raise Skip("needs a batch to reach the firehose as one #commit")
    order = [str(path).rpartition("/")[2] for path in event.paths]
    server.compare(f"ops for the keys {', '.join(keys)}", ", ".join(order), event.handshake)
