"""Judging the CAR files that a server hands out, stage by stage."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import BinaryIO, Self

from atcontract.client.endpoints import GET_BLOCKS
from atcontract.handwritten.kit.keys import logged_keys, signing_key
from atcontract.handwritten.kit.reading import Proven, open_proof
from atcontract.handwritten.kit.signatures import LOW_S, signature_form
from atcontract.handwritten.kit.writer import Writer
from atcontract.protocol.car import Car, read_car
from atcontract.protocol.car_file import open_car
from atcontract.protocol.cid import Cid
from atcontract.protocol.commit import Commit, read_commit
from atcontract.protocol.contents import Contents, verify_contents
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.keys import PublicKey
from atcontract.protocol.mst import verify_tree
from atcontract.protocol.records import verify_records
from atcontract.protocol.repo import Repo
from atcontract.runner.dsl import Context, Exchange, NoAnswer, Skip, divergence, must, should

_OWN_TYPE = "LEX-18"
CAR = must(
    "car",
    "Repository data comes as a CAR, version 1, whose blocks hash to their CIDs.",
    cites=["REPO-20", "DATA-14"],
)
INTEGRITY = [
    CAR,
    must(
        "commit",
        "A CAR's first root is a well-formed, canonical commit of this account.",
        cites=[*(f"REPO-0{n}" for n in range(2, 8)), "REPO-18", "REPO-22", "SYN-08", "DATA-01"],
        kind="malformed commit",
    ),
    must("signed", "A commit is signed by its account.", cites="REPO-07", kind="bad signature"),
    should(
        "current-key",
        "The latest commit verifies under the key that the DID document now lists.",
        cites="REPO-08",
        kind="commit under an earlier key",
    ),
    LOW_S,
    must(
        "tree",
        "The tree is sorted, layered, compressed and pruned, so no other holds these records.",
        cites=[*(f"REPO-{n}" for n in (10, 11, 12, 13, 14, 15, 18)), "DATA-01", "DATA-12"],
        kind="malformed tree",
    ),
    must(
        "records",
        "Each record has a valid path, and a canonical block with a $type.",
        cites=["REPO-01", "DATA-01", "DATA-12", "LEX-03"],
        kind="malformed record",
    ),
    should(
        "record-type",
        "Each record's $type is its collection.",
        cites=_OWN_TYPE,
        kind="a record's $type is not its collection",
    ),
]
# A proof or a diff shows a part of the tree, which says nothing about these rules for all of it.
_WHOLE = {"tree": ("REPO-17", "REPO-23"), "records": ("REPO-23",)}
WHOLE_INTEGRITY = [replace(each, cites=each.cites + _WHOLE.get(each.id, ())) for each in INTEGRITY]
PROOFS = [
    *INTEGRITY,
    must(
        "presence", "A record's proof leads from the commit to the record's block.", cites="SYNC-06"
    ),
    must(
        "absence",
        "For an empty path, sync.getRecord gives a proof of that or RecordNotFound.",
        cites="SYNC-06",
    ),
    divergence(
        "absence-proved",
        "An empty path gets a proof rather than an error, so a deletion can be verified.",
        cites="reference:absence-proof",
    ),
]
BLOCKS_SERVED = [
    CAR,
    must("blocks", "getBlocks returns every block asked for.", cites=["SYNC-07", "XRPC-04"]),
]


@dataclass
class CarVerifier:
    """Judges one account's CARs against INTEGRITY, or PROOFS."""

    ctx: Context
    did: str
    key: PublicKey | None
    # Picks collections, as other checks put faulty records in theirs on purpose.
    judged: Callable[[str], bool]
    # Commits made in this run cannot have been signed with an earlier key.
    commits_are_new: bool = False
    _verified: set[Cid] = field(default_factory=set)

    @classmethod
    async def of(cls, ctx: Context, did: str, judged: Callable[[str], bool]) -> Self:
        key = None
        with ctx.attempt("signed", "current-key", "low-s"):
            key = await signing_key(ctx, did)
        return cls(ctx, did, key, judged)

    @classmethod
    async def of_writes(cls, ctx: Context, writer: Writer) -> Self:
        verifier = await cls.of(ctx, writer.did, writer.collections.__contains__)
        return replace(verifier, commits_are_new=True)

    async def open(self, reply: Exchange, *, whole: bool = False) -> Repo:
        with self.ctx.verifying("car", on=reply):
            car = read_car(reply.body)
        commit = await self._expect_commit(car, reply)
        with self.ctx.verifying("tree", on=reply):
            tree = verify_tree(car.blocks, commit.data, partial=not whole)
        problems = []
        for path, cid in tree.records.items():
            try:
                if self.judged(path.partition("/")[0]):
                    verify_records(car.blocks, {path: cid}, partial=not whole)
            except ProtocolError as problem:
                problems.append(problem)
        self._expect_records(problems, reply)
        return Repo(commit, tree, car.blocks)

    async def open_file(self, reply: Exchange, file: BinaryIO) -> tuple[Car, Commit, Contents]:
        """A whole export of any size. Its blocks can be read for as long as `file` is open."""
        with self.ctx.verifying("car", on=reply):
            car = await asyncio.to_thread(open_car, file)
        commit = await self._expect_commit(car, reply)
        with self.ctx.verifying("tree", on=reply):
            verify = partial(verify_contents, car.blocks, commit.data, collections=self.judged)
            contents = await asyncio.to_thread(verify)
        self._expect_records(contents.problems, reply)
        return car, commit, contents

    async def _expect_commit(self, car: Car, reply: Exchange) -> Commit:
        with self.ctx.verifying("commit", on=reply):
            commit = read_commit(car, did=self.did)
        await self._expect_signature(commit, reply)
        return commit

    def _expect_records(self, problems: list[ProtocolError], reply: Exchange) -> None:
        self.ctx.holds("records")
        self.ctx.holds("record-type")
        for problem in problems:
            id = "record-type" if problem.rule == _OWN_TYPE else "records"
            with suppress(Skip), self.ctx.verifying(id, on=reply):
                raise problem

    async def expect_proof(self, reply: Exchange, path: str, cid: object = None) -> Proven | None:
        """With no `cid`, a proof that the path is empty."""
        ctx, id = self.ctx, "presence" if cid else "absence"
        if not cid and (reply.ok or reply.error == "RecordNotFound"):
            ctx.expect_ok("absence-proved", reply, note=path)
        if not cid and reply.error == "RecordNotFound":
            ctx.holds(id)
        elif ctx.expect_ok(id, reply, note=path):
            with ctx.attempt(id):
                await self.open(reply)
                with ctx.verifying(id, on=reply):
                    proven = open_proof(reply.body, self.did, path)
                ctx.expect(id, proven.cid and str(proven.cid), equals=cid, on=reply, note=path)
                return proven
        return None

    async def _expect_signature(self, commit: Commit, reply: Exchange) -> None:
        if self.key is None or commit.cid in self._verified:
            return
        self._verified.add(commit.cid)
        ctx, form = self.ctx, signature_form(commit, [self.key])
        if form:
            ctx.holds("signed")
            ctx.holds("current-key")
            ctx.expect("low-s", form, equals="low-S", on=reply)
            return
        foreign = self.commits_are_new
        # Only a PLC directory keeps an account's earlier keys.
        if not foreign and self.did.startswith("did:plc:"):
            with suppress(Skip, NoAnswer, ProtocolError):
                foreign = not signature_form(commit, await logged_keys(ctx, self.did))
        id, expected = "signed" if foreign else "current-key", f"a signature by {self.key.did_key}"
        ctx.judge(id, False, expected=expected, actual=f"another on commit {commit.cid}", on=reply)


async def fetch_blocks(ctx: Context, did: str, cids: Collection[object]) -> Exchange:
    return await ctx.xrpc.query(GET_BLOCKS, {"did": did, "cids": list(map(str, cids))})


def expect_blocks(ctx: Context, reply: Exchange, cids: Collection[Cid]) -> None:
    note = f"{len(cids)} asked for"
    if ctx.expect_ok("blocks", reply, note=note):
        with ctx.verifying("car", on=reply):
            blocks = read_car(reply.body).blocks
        lacking = ", ".join(str(cid) for cid in cids if cid not in blocks)
        ctx.judge(
            "blocks", not lacking, expected="all", actual=f"all but {lacking}", on=reply, note=note
        )


def holds_block(reply: Exchange, cid: Cid) -> bool:
    return reply.ok and cid in read_car(reply.body).blocks
