"""`check` on accounts with large exports: its verdict, time and peak memory.

The reference would take an hour to import them, so a stand-in in front of it answers for the
seeded account's repository from a file, under that account's own key.
"""

import json
import multiprocessing
from bisect import bisect_left, bisect_right
from collections import Counter

from atcontract.client.forms import CAR_TYPE
from atcontract.client.memory import MAX_HELD
from atcontract.protocol import cbor
from atcontract.protocol.car import write_car
from atcontract.protocol.car_file import open_car
from atcontract.protocol.cid import Cid
from atcontract.protocol.commit import read_commit, sign_commit
from atcontract.protocol.data_model import to_json
from atcontract.protocol.mst import Subtree, prove, walk
from atcontract.protocol.tid import next_tid
from benchmarks.timing import ATCONTRACT, MIB, Job, heading
from benchmarks.verify import export
from tests.rig import Reply, error, fault
from tests.rig.reference import Rig

EXPORT = "repo.export.valid"
# Records, whether the account is named, how the download ends, and the verdict that is due.
CASES = [
    (168_000, False, "whole", "pass"),
    (182_000, False, "whole", "skip"),
    (2_800_000, True, "whole", "pass"),
    (2_800_000, True, "half, ended properly", "fail"),
    (2_800_000, True, "half, broken off", "error"),
]


class LargeRepository:
    def __init__(self, file, did):
        self.file, self.did, self.rev = file, did, next_tid()
        car = open_car(file.open("rb"))
        self.blocks, self.data = car.blocks, read_commit(car).data
        self.skipped = len(write_car(car.roots, {car.root: car.blocks[car.root]}))
        nodes = walk(self.blocks, Subtree(self.data.binary))
        self.paths = sorted(key.decode() for _, keys, _ in nodes for key in keys)
        self.collections = sorted({path.partition("/")[0] for path in self.paths})
        self.commit = self.ending = None
        self.downloads = 0

    async def answer(self, call):
        query, method = call.query, call.nsid.removeprefix("com.atproto.")
        self.commit = self.commit or sign_commit(self.did, self.data, self.rev, call.key(self.did))
        head = Cid.for_cbor(self.commit)
        real = await call.success() if method != "repo.getRecord" else await call.forward()
        path = f"{query.get('collection')}/{query.get('rkey')}"
        match method:
            case "sync.getRepo" | "sync.getCheckout":
                self.downloads += 1
                real.body, real.chunks = (
                    b"",
                    self.chunks(call, write_car([head], {head: self.commit})),
                )
                real.headers.popall("Content-Length", None)
            case "sync.getRecord":
                proof = prove(self.blocks, self.data, path)
                cids = [*proof.nodes, *filter(None, [proof.record])]
                real.body = write_car(
                    [head], {head: self.commit} | {c: self.blocks[c] for c in cids}
                )
            case "sync.getLatestCommit":
                real.json = {"cid": str(head), "rev": self.rev}
            case "sync.getHead":
                real.json = {"root": str(head)}
            case "sync.getRepoStatus":
                real.json["rev"] = self.rev
            case "sync.listRepos":
                for repo in real.json["repos"]:
                    repo |= {"head": str(head), "rev": self.rev}
            case "repo.describeRepo":
                real.json["collections"] = self.collections
            case "repo.listRecords":
                real.json = self.page(query)
            case "repo.getRecord" if real.json.get("error") == "RecordNotFound":
                record = self.record(path)
                if record and query.get("cid", record["cid"]) == record["cid"]:
                    return Reply(200, record)
        return None

    async def answer_blocks(self, call):
        if (await call.forward()).ok or "Could not find cids" in call.reply.json["message"]:
            cids = [Cid.parse(cid) for cid in call.query.getall("cids")]
            blocks = {cid: self.blocks.get(cid, self.commit) for cid in cids}
            if any(Cid.for_cbor(block) != cid for cid, block in blocks.items()):
                return error(name="BlockNotFound")
            return Reply(200, body=write_car([], blocks), headers={"Content-Type": CAR_TYPE})
        return None

    def record(self, path):
        if cid := prove(self.blocks, self.data, path).record:
            value = to_json(cbor.decode(self.blocks[cid]))
            return {"uri": f"at://{self.did}/{path}", "cid": str(cid), "value": value}
        return None

    def page(self, query):
        prefix, limit, cursor = (
            query["collection"] + "/",
            int(query.get("limit", 50)),
            query.get("cursor"),
        )
        start, end = bisect_left(self.paths, prefix), bisect_left(self.paths, prefix + "\x7f")
        if query.get("reverse") == "true":
            places = range(bisect_right(self.paths, prefix + cursor) if cursor else start, end)
        else:
            places = range(start, bisect_left(self.paths, prefix + cursor) if cursor else end)[::-1]
        records = [self.record(self.paths[place]) for place in places[:limit]]
        cursors = {"cursor": records[-1]["uri"].rpartition("/")[2]} if records else {}
        return {"records": records, **cursors}

    async def chunks(self, call, start):
        yield start
        with self.file.open("rb") as file:
            file.seek(self.skipped)
            end = self.file.stat().st_size / (1 if self.ending == "whole" else 2)
            while file.tell() < end:
                yield file.read(MIB)
        if self.ending == "half, broken off":
            call.hang_up()


def run(rig, timer, repository, named, ending, due):
    repository.ending, repository.downloads = ending, 0
    stand_in = fault({}, on="sync.getBlocks")(repository.answer_blocks)
    stand_in.also(["sync.get[RCLH]*", "sync.listRepos", "repo.[dlg]*"])(repository.answer)
    target = repository.did if named else rig.url
    command = [*ATCONTRACT, "check", target, "--plc-url", rig.stack.plc_url, "--json"]
    with rig.under(stand_in):
        cost = timer.apply(Job(command, statuses=(0, 1, 3)))
    results = {result["id"]: result for result in json.loads(cost.output)["results"]}
    verdict, counts = results[EXPORT]["verdict"], Counter(r["verdict"] for r in results.values())
    size = repository.file.stat().st_size / MIB
    heading(f"{size:,.0f} MiB, {'named' if named else 'picked'}, {ending}")
    print(f"  {EXPORT}: {verdict}{'' if verdict == due else f', but {due} is due: MISSED'}")
    print(f"  {results[EXPORT]['reason'] or ''} {dict(counts)}".replace("   ", "  "))
    print(f"  {repository.downloads} downloads, {cost.wall:.1f} s wall, {cost.cpu:.1f} s CPU")
    print(f"  {cost.memory / MIB:.0f} MiB at the peak; a run may hold {MAX_HELD // MIB} of answers")
    return results


def main():
    files = {count: export(count) for count, *_ in CASES}
    # Started first: a child's peak memory is never reported as less than its parent's.
    with multiprocessing.Pool(1) as timer, Rig(second_pds=False) as rig:
        for count, file in files.items():
            repository = LargeRepository(file, rig.stack.account.did)
            for case in (case for case in CASES if case[0] == count):
                run(rig, timer, repository, *case[1:])


if __name__ == "__main__":
    main()
