"""The signature on every commit that the stream carries."""

import asyncio
from collections import Counter
from collections.abc import Sequence

from atcontract.client.endpoints import GET_LATEST_COMMIT
from atcontract.client.event import Event
from atcontract.client.tasks import cancel_all
from atcontract.handwritten.checks.firehose.own_writes import own_writes
from atcontract.handwritten.checks.firehose.rules import apply_to_all
from atcontract.handwritten.kit.events import EventContext, apply_rule, has_blocks
from atcontract.handwritten.kit.keys import logged_keys, signing_key
from atcontract.handwritten.kit.stream import NEEDS_STREAM, stream
from atcontract.protocol.commit import Commit
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.keys import PublicKey
from atcontract.runner.dsl import Context, Inconclusive, Skip, check, fixture, must, should

# Other people's accounts whose keys are looked up.
_OTHER_ACCOUNTS = 8
# How often one account's key history is fetched.
_KEY_LOG_FETCHES = 3


class _Verifier:
    """Works in the background, since events keep coming after the check has returned."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._others: set[str] = set()
        self._keys: dict[str, list[PublicKey]] = {}
        self._heads: dict[str, object] = {}
        self._log_fetches: Counter[str] = Counter()
        self._latest: dict[str, asyncio.Task[None]] = {}

    def submit(self, seen: EventContext, *, ours: bool) -> None:
        did = seen.event.commit.did
        if not ours and len(self._others) < _OTHER_ACCOUNTS:
            self._others.add(did)
        if ours or did in self._others:
            self._latest[did] = asyncio.create_task(self._in_turn(seen, self._latest.get(did)))

    async def finish(self) -> None:
        await asyncio.gather(*self._latest.values())

    async def close(self) -> None:
        await cancel_all(*self._latest.values())

    async def _in_turn(self, seen: EventContext, earlier: asyncio.Task[None] | None) -> None:
        if earlier:
            await earlier
        try:
            await self._judge(seen, seen.event.commit)
        except (Skip, Inconclusive, ProtocolError) as why:
            seen.check.unevaluated("valid", f"needs the account's signing keys: {why}")

    async def _judge(self, seen: EventContext, commit: Commit) -> None:
        did = commit.did
        if did not in self._keys:
            self._keys[did] = []
            self._keys[did] = [await signing_key(self._ctx, did)]
        if not self._keys[did] or _judge_if_signed(seen, self._keys[did]):
            return
        # The key may have changed since the commit was signed, or since it was looked up.
        if self._ctx.directory is None or not did.startswith("did:plc:"):
            await self._judge_if_newest(seen, commit)
        elif self._log_fetches[did] < _KEY_LOG_FETCHES:
            self._log_fetches[did] += 1
            self._keys[did] = await logged_keys(self._ctx, did)
            _expect_signed(seen, self._keys[did])

    async def _judge_if_newest(self, seen: EventContext, commit: Commit) -> None:
        did = commit.did
        if did not in self._heads:
            head = await self._ctx.xrpc.query(GET_LATEST_COMMIT, {"did": did})
            self._heads[did] = head.get("rev")
        if commit.rev == self._heads[did] and seen.event.type == "#commit":
            _expect_signed(seen, [await signing_key(self._ctx, did)], "newest")
        seen.check.unevaluated("valid", "a commit may have been signed with a key since replaced")


@fixture()
async def _verifier(ctx: Context) -> _Verifier:
    verifier = _Verifier(ctx)
    ctx.defer(verifier.close)
    return verifier


def _judge_if_signed(seen: EventContext, keys: Sequence[PublicKey], id: str = "valid") -> bool:
    """Whether one of the keys made the signature. If so, its form is judged too."""
    commit = seen.event.commit
    for key in keys:
        try:
            commit.verify_signature(key)
        except ProtocolError as problem:
            if problem.rule != "CRYPTO-01":
                continue
            seen.judge("low-s", False, "a low-S signature", str(problem))
        else:
            seen.check.holds("low-s")
        seen.check.holds(id)
        return True
    return False


def _expect_signed(seen: EventContext, keys: Sequence[PublicKey], id: str = "valid") -> None:
    if not _judge_if_signed(seen, keys, id):
        expected = f"a signature by {' or '.join(key.did_key for key in keys)}"
        seen.judge(id, False, expected, f"another on commit {seen.event.commit.cid}")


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

    def submit(seen: EventContext, event: Event) -> None:
        if has_blocks(event, "#commit", "#sync"):
            verifier.submit(seen, ours=event.did in ours)

    await apply_to_all(ctx, submit)
    await verifier.finish()
    if ctx.allows("mutate"):
        own = await ctx.use(own_writes)
        # These were signed moments ago, so only the present key counts.
        keys = [await signing_key(ctx, own.did)]
        commits = [event for event in own.events if event.type == "#commit"]
        apply_rule(ctx, lambda seen, _: _expect_signed(seen, keys), commits)
        apply_rule(ctx, lambda seen, _: _expect_signed(seen, keys, "newest"), commits[-1:])
