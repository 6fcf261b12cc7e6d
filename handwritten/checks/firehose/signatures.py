"""The signature on every commit that the stream carries."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from atcontract.client.endpoints import GET_LATEST_COMMIT
from atcontract.client.tasks import cancel_all
from atcontract.handwritten.checks.firehose.commits import has_blocks
from atcontract.handwritten.checks.firehose.story import story
from atcontract.handwritten.checks.firehose.watch import Case, apply, watch
from atcontract.handwritten.kit.keys import logged_keys, signing_key
from atcontract.handwritten.kit.stream import NEEDS_STREAM, stream
from atcontract.protocol.commit import Commit
from atcontract.protocol.errors import ProtocolError
from atcontract.runner.dsl import Context, Inconclusive, Skip, check, fixture, must, should

if TYPE_CHECKING:
    from atcontract.protocol.keys import PublicKey

# Other people's accounts whose keys are looked up.
_STRANGERS = 8
# How often one account's key history is fetched.
_INQUIRIES = 3


class _Verifier:
    """Works in the background, since events keep coming after the check has returned."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._strangers: set[str] = set()
        self._keys: dict[str, list[PublicKey]] = {}
        self._heads: dict[str, object] = {}
        self._inquiries: Counter[str] = Counter()
        self._latest: dict[str, asyncio.Task[None]] = {}

    def submit(self, case: Case, *, ours: bool) -> None:
        did = case.event.commit.did
        if not ours and len(self._strangers) < _STRANGERS:
            self._strangers.add(did)
        if ours or did in self._strangers:
            self._latest[did] = asyncio.create_task(self._in_turn(case, self._latest.get(did)))

    async def settle(self) -> None:
        await asyncio.gather(*self._latest.values())

    async def close(self) -> None:
        await cancel_all(*self._latest.values())

    async def _in_turn(self, case: Case, earlier: asyncio.Task[None] | None) -> None:
        if earlier:
            await earlier
        try:
            await self._judge(case, case.event.commit)
        except (Skip, Inconclusive, ProtocolError) as why:
            case.ctx.unevaluated("valid", f"needs the account's signing keys: {why}")

    async def _judge(self, case: Case, commit: Commit) -> None:
        did = commit.did
        if did not in self._keys:
            self._keys[did] = []
            self._keys[did] = [await signing_key(self._ctx, did)]
        if not self._keys[did] or _judge_if_signed(case, self._keys[did]):
            return
        # The key may have changed since the commit was signed, or since it was looked up.
        if self._ctx.directory is None or not did.startswith("did:plc:"):
            await self._judge_if_newest(case, commit)
        elif self._inquiries[did] < _INQUIRIES:
            self._inquiries[did] += 1
            self._keys[did] = await logged_keys(self._ctx, did)
            _judge_signature(case, self._keys[did])

    async def _judge_if_newest(self, case: Case, commit: Commit) -> None:
        did = commit.did
        if did not in self._heads:
            head = await self._ctx.xrpc.query(GET_LATEST_COMMIT, {"did": did})
            self._heads[did] = head.get("rev")
        if commit.rev == self._heads[did] and case.event.type == "#commit":
            _judge_signature(case, [await signing_key(self._ctx, did)], "newest")
        case.ctx.unevaluated("valid", "a commit may have been signed with a key since replaced")


@fixture()
async def _verifier(ctx: Context) -> _Verifier:
    verifier = _Verifier(ctx)
    ctx.defer(verifier.close)
    return verifier


def _judge_if_signed(case: Case, keys: "Sequence[PublicKey]", id: str = "valid") -> bool:
    """Whether one of the keys made the signature. If so, its form is judged too."""
    commit = case.event.commit
    for key in keys:
        try:
            commit.verify_signature(key)
        except ProtocolError as problem:
            if problem.rule != "CRYPTO-01":
                continue
            case.judge("low-s", False, "a low-S signature", str(problem))
        else:
            case.holds("low-s")
        case.holds(id)
        return True
    return False


def _judge_signature(case: Case, keys: "Sequence[PublicKey]", id: str = "valid") -> None:
    if not _judge_if_signed(case, keys, id):
        expected = f"a signature by {' or '.join(key.did_key for key in keys)}"
        case.judge(id, False, expected, f"another on commit {case.event.commit.cid}")


@check(
    "firehose.commit.signature",
    tier=2,
    mode="readonly",
    authority="spec",
    rationale="Relays verify every commit. A signer that forgets to normalise gets about half of "
    "them rejected, at random.",
    expectations=[
        must(
            "valid", "Each commit is signed with a key that the account has held.", cites="REPO-07"
        ),
        must(
            "low-s",
            "Each commit's signature is in low-S form.",
            cites="CRYPTO-01",
            kind="high-S signature",
        ),
        should("newest", "A new commit is signed with the account's present key.", cites="REPO-08"),
    ],
    requires=NEEDS_STREAM,
)
async def signature(ctx: Context) -> None:
    """Every #commit and #sync is properly signed."""
    verifier = await ctx.use(_verifier)
    ours = (await ctx.use(stream)).followed if ctx.allows("mutate") else set()

    def submit(case: Case) -> None:
        if has_blocks(case.event, "#commit", "#sync"):
            verifier.submit(case, ours=case.event.did in ours)

    await watch(ctx, submit)
    await verifier.settle()
    if ctx.allows("mutate"):
        told = await ctx.use(story)
        # These were signed moments ago, so no earlier key can excuse them.
        keys = [await signing_key(ctx, told.did)]
        commits = [event for event in told.events if event.type == "#commit"]
        apply(ctx, lambda case: _judge_signature(case, keys), *commits)
        apply(ctx, lambda case: _judge_signature(case, keys, "newest"), *commits[-1:])
