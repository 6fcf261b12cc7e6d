"""The signature on every commit that the stream carries."""

import asyncio
from collections import Counter
from collections.abc import Sequence

from atcontract.client.endpoints import GET_LATEST_COMMIT
from atcontract.client.event import Event
from atcontract.client.tasks import cancel_all
from atcontract.handwritten.checks.firehose.own_writes import own_writes
from atcontract.handwritten.checks.firehose.rules import apply_to_all, stream_check
from atcontract.handwritten.kit.events import EventContext, apply_rule, has_blocks
from atcontract.handwritten.kit.keys import logged_keys, signing_key
from atcontract.handwritten.kit.signatures import LOW_S, signature_form
from atcontract.handwritten.kit.stream import stream
from atcontract.protocol.commit import Commit
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.keys import PublicKey
from atcontract.runner.dsl import Context, Exchange, Inconclusive, Skip, fixture, must, should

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
        self._heads: dict[str, Exchange] = {}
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
        if not self._keys[did]:
            return
        # Without a match, the key may have changed since the signing, or since it was looked up.
        if signature_form(commit, self._keys[did]):
            _expect_signed(seen, self._keys[did])
        elif self._ctx.directory is None or not did.startswith("did:plc:"):
            if did not in self._heads:
                self._heads[did] = await self._ctx.xrpc.query(GET_LATEST_COMMIT, {"did": did})
            if commit.rev == self._heads[did].get("rev") and seen.event.type == "#commit":
                _expect_signed(seen, [await signing_key(self._ctx, did)], "newest")
            seen.check.unevaluated("valid", "a commit may be signed with a key since replaced")
        elif self._log_fetches[did] < _KEY_LOG_FETCHES:
            self._log_fetches[did] += 1
            self._keys[did] = await logged_keys(self._ctx, did)
            _expect_signed(seen, self._keys[did])


@fixture()
async def _verifier(ctx: Context) -> _Verifier:
    verifier = _Verifier(ctx)
    ctx.defer(verifier.close)
    return verifier


def _expect_signed(seen: EventContext, keys: Sequence[PublicKey], id: str = "valid") -> None:
    form = signature_form(seen.event.commit, keys)
    expected = f"a signature by {' or '.join(key.did_key for key in keys)}"
    if seen.judge(id, form, expected, f"another on commit {seen.event.commit.cid}"):
        seen.expect("low-s", form, "the signature", equals="low-S")


@stream_check(
    "firehose.commit.signature",
    rationale="Relays verify every commit. A signer that forgets to normalise gets about half of "
    "them rejected, at random.",
    expectations=[
        must(
            "valid", "Each commit is signed with a key that the account has held.", cites="REPO-07"
        ),
        LOW_S,
        should("newest", "A new commit is signed with the account's present key.", cites="REPO-08"),
    ],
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
        keys = [await signing_key(ctx, own.account.did)]
        commits = [event for event in own.events if event.type == "#commit"]
        apply_rule(ctx, lambda seen, _: _expect_signed(seen, keys), commits)
        apply_rule(ctx, lambda seen, _: _expect_signed(seen, keys, "newest"), commits[-1:])
