"""A read-only run of a large server, beside one of a small server.

The large server's data takes minutes to write, so it is kept in the user's cache.
"""

import asyncio
import json
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from atcontract.client.account import NAMESPACE, Account, create_session
from atcontract.client.transport import Transport
from atcontract.client.xrpc import Xrpc
from atcontract.local.provision import digest, installed
from atcontract.local.seed import seed
from atcontract.local.stack import NODE_FILES
from benchmarks.server import MeasuredStack
from benchmarks.timing import figure, heading, measure

ACCOUNTS, RECORDS, BATCH = 1000, 100_000, 200
# Each account's DID document names it.
PORT = 19583
COLLECTION = "com.example.seed.bulk"


def stack_on(data):
    settings = {
        "PDS_DATA_DIRECTORY": str(data),
        "PDS_BLOBSTORE_DISK_LOCATION": str(data / "blobs"),
        # However old the cache is, the stream keeps its whole history.
        "PDS_REPO_BACKFILL_LIMIT_MS": str(10**12),
    }
    return MeasuredStack(port=PORT, settings=settings)


async def fill(stack):
    """Returns the operation that made each DID, since the directory forgets them."""
    async with Transport(stack.url, named=[stack.plc_url]) as transport:
        server = Xrpc(transport, stack.url)
        # Each start seeds this one anew. Without it, the large repository is listed first.
        admin = server.basic(stack.admin_password)
        await admin.procedure("com.atproto.admin.deleteAccount", {"did": stack.account.did})
        seeded = await seed(stack.direct_url, "large.test")
        session = await create_session(server, seeded.did, seeded.password)
        large = Account.from_session(server, session, seeded.password, COLLECTION)
        large.disposable = True

        async def sign_up(name):
            form = {"handle": f"{name}.test", "email": f"{name}@example.com", "password": name}
            session = await server.procedure("com.atproto.server.createAccount", form)
            account = Account.from_session(server, session, name, NAMESPACE)
            await account.write()
            return account.did

        dids = await asyncio.gather(*(sign_up(f"user{n}") for n in range(1, ACCOUNTS)))
        create = {"$type": "com.atproto.repo.applyWrites#create", "collection": COLLECTION}
        for start in range(0, RECORDS, BATCH):
            values = ({"$type": COLLECTION, "text": f"Note {start + n}"} for n in range(BATCH))
            writes = [create | {"value": value} for value in values]
            (await large.repo("applyWrites", writes=writes)).require()
        return {
            did: (await server.fetch("GET", f"{stack.plc_url}/{did}/log")).need(dict, 0)
            for did in (large.did, *dids)
        }


def build(folder):
    (folder / "data").mkdir()
    with stack_on(folder / "data") as stack:
        (folder / "plc.json").write_text(json.dumps(asyncio.run(fill(stack))))


async def register(directory, operations):
    async with Transport(directory) as transport:
        for did, operation in operations.items():
            (await Xrpc(transport, directory).fetch("POST", f"/{did}", json=operation)).require()


@contextmanager
def large_stack():
    name = f"large-server-{digest(NODE_FILES / 'package-lock.json')}"
    kept = installed(name, "a large server's data", build)
    with (
        tempfile.TemporaryDirectory() as scratch,
        stack_on(shutil.copytree(kept / "data", Path(scratch, "data"))) as stack,
    ):
        asyncio.run(register(stack.plc_url, json.loads((kept / "plc.json").read_text())))
        yield stack


def main():
    heading(f"A read-only run of {ACCOUNTS:,} accounts, the first with {RECORDS:,} records")
    with MeasuredStack() as small, large_stack() as large:
        jobs = {"the small server": small.check(), "the large server": large.check()}
        few, many = measure(jobs, runs=3)
    figure("time, times the small server's", many.wall / few.wall, at_most=2)


if __name__ == "__main__":
    main()
