"""What other people do on a server while it is being checked."""

import asyncio
import sqlite3
import time
from contextlib import asynccontextmanager, closing, suppress
from datetime import UTC, datetime
from itertools import count

from atcontract.client.account import Account, create_session
from atcontract.client.endpoints import DESCRIBE_REPO, LIST_RECORDS
from atcontract.client.xrpc import open_server
from atcontract.protocol import cbor

_STRANGERS = "did:web:stranger"
_TICK = 0.05


@asynccontextmanager
async def _repeating(step, pause):
    """A step that has begun is finished."""

    async def repeat():
        while not stop.is_set():
            await step()
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), pause)

    stop = asyncio.Event()
    repeater = asyncio.create_task(repeat())
    try:
        yield
    finally:
        stop.set()
        await repeater


@asynccontextmanager
async def busy_firehose(stack, per_second):
    """Strangers' #identity events, which the server itself numbers, streams and replays.

    They go straight into its sequencer's table, as it cannot take that many real writes.
    """
    started, numbers = time.monotonic(), count()
    inserted = 0

    def insert():
        nonlocal inserted
        due = int((time.monotonic() - started) * per_second) - inserted
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        dids = [f"{_STRANGERS}{next(numbers) % 1000}.example.com" for _ in range(due)]
        with database:
            database.executemany(
                "INSERT INTO repo_seq (did, eventType, event, sequencedAt) "
                "VALUES (?, 'identity', ?, ?)",
                [(did, cbor.encode({"did": did}), now) for did in dids],
            )
        inserted += due

    path = stack.folder / "pds" / "sequencer.sqlite"
    with closing(sqlite3.connect(path, check_same_thread=False)) as database:
        database.execute("PRAGMA synchronous = OFF")
        async with _repeating(lambda: asyncio.to_thread(insert), _TICK):
            yield
        with database:
            database.execute("DELETE FROM repo_seq WHERE did LIKE ?", [f"{_STRANGERS}%"])


@asynccontextmanager
async def restless_owner(stack, random, pause):
    """The seeded account's owner keeps deleting records and writing them again, or new ones."""
    async with open_server(stack.direct_url) as server:
        password = stack.account.password
        session = await create_session(server, stack.account.did, password)
        owner = Account.from_session(server, session, password, "com.example.owner")
        owner.disposable = True
        originals = []
        described = await server.query(DESCRIBE_REPO, {"repo": owner.did})
        for collection in described.need(list, "collections"):
            params = {"repo": owner.did, "collection": collection, "limit": 10}
            originals += (await server.query(LIST_RECORDS, params)).need(list, "records")
        # The server discards a blob with its last record, so those could not be put back.
        originals = [record for record in originals if "file" not in record["value"]]
        undo = []

        async def put(collection, rkey, value):
            (
                await owner.repo("putRecord", collection=collection, rkey=rkey, record=value)
            ).require()

        async def delete(collection, rkey):
            (await owner.repo("deleteRecord", collection=collection, rkey=rkey)).require()

        async def step():
            record = random.choice(originals)
            *_, collection, rkey = record["uri"].split("/")
            if len(undo) > 3:
                await undo.pop(0)()
            elif random.random() < 0.5:
                await delete(collection, rkey)
                undo.append(lambda: put(collection, rkey, record["value"]))
            else:
                blob = (await owner.upload(random.randbytes(64), "application/x-owner")).get("blob")
                new = f"post-{random.getrandbits(32)}"
                await put(collection, new, {"$type": collection, "file": blob})
                undo.append(lambda: delete(collection, new))

        async with _repeating(step, pause):
            yield
        for each in undo:
            await each()
