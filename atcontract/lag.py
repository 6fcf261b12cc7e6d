"""How long a write takes to reach those who read the network."""

import asyncio
import math
import random
import time
from collections.abc import Callable, Coroutine, Iterable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from functools import partial

from atcontract.client.account import Account
from atcontract.client.errors import Inconclusive, Skip
from atcontract.client.firehose import Feed, open_firehose
from atcontract.client.tasks import cancel_all
from atcontract.client.xrpc import Xrpc
from atcontract.local_target import with_local_server
from atcontract.protocol.errors import InputError
from atcontract.protocol.tid import next_tid
from atcontract.target.settings import TargetSettings, as_origin
from atcontract.target.target import Target, open_target
from atcontract.testing.constellation import POLL_SECONDS, get_backlinks


@dataclass(frozen=True)
class Plan:
    """How many writes to time, how far apart, and where else to look for them."""

    count: int
    interval: float
    relay: str | None = None
    backlinks: str | None = None


@dataclass(frozen=True)
class Lags:
    """Seconds from sending each write until it showed in one place. Infinite if it never did."""

    place: str
    seconds: list[float]

    @property
    def missing(self) -> int:
        return self.seconds.count(math.inf)

    def percentile(self, percent: int) -> float | None:
        """By nearest rank. None if that write never showed, as leaving it out would flatter."""
        value = sorted(self.seconds)[math.ceil(len(self.seconds) * percent / 100) - 1]
        return value if value < math.inf else None


@dataclass
class _Sightings:
    awaited: set[str]
    times: dict[str, float] = field(default_factory=dict)

    def note(self, rkeys: Iterable[str]) -> bool:
        """True once all have been seen."""
        for rkey in self.awaited.intersection(rkeys):
            self.awaited.remove(rkey)
            self.times[rkey] = time.monotonic()
        return not self.awaited


async def measure_lag(
    settings: TargetSettings,
    plan: Plan,
    confirm: Callable[[str], bool],
    tell: Callable[[str], None],
) -> list[Lags]:
    """`tell` hears of whatever could not be removed afterwards."""
    relay, backlinks = as_origin(plan.relay, "--relay"), as_origin(plan.backlinks, "--backlinks")
    plan = replace(plan, relay=relay, backlinks=backlinks)
    with with_local_server(replace(settings, mode="mutate")) as settings:
        async with open_target(settings, confirm, tell=tell) as target:
            try:
                (account,) = await target.pool.first(1)
                return await _measure(target, account, plan, settings.timeout)
            except (Skip, Inconclusive) as problem:
                why = target.transport.secrets.redact(str(problem))
                raise InputError(f"cannot measure: {why}") from None


async def _measure(target: Target, account: Account, plan: Plan, timeout: float) -> list[Lags]:
    rkeys = [next_tid() for _ in range(plan.count)]
    collection = f"{account.namespace}.lag"
    seen = {"response": _Sightings(set(rkeys))}
    watchers: list[asyncio.Task[None]] = []

    def watch(place: str, watcher: Callable[[_Sightings], Coroutine[None, None, None]]) -> None:
        seen[place] = _Sightings(set(rkeys))
        watchers.append(asyncio.create_task(watcher(seen[place])))
        held.push_async_callback(cancel_all, watchers[-1])

    async with AsyncExitStack() as held:
        streams = {"firehose": account.server}
        if plan.relay:
            streams["relay"] = await held.enter_async_context(target.third_party(plan.relay))
        for place, server in streams.items():
            firehose = await held.enter_async_context(open_firehose(server, timeout))
            watch(place, partial(_read, firehose.follow(account.did)))
        if plan.backlinks:
            index = await held.enter_async_context(target.third_party(plan.backlinks))
            watch("backlinks", partial(_poll, index, account.did, collection))
        sent = {}
        for rkey in rkeys:
            # An even beat could fall in step with a server's polling.
            await asyncio.sleep(plan.interval * random.uniform(0.5, 1.5))
            _raise_failures(watchers)
            sent[rkey] = time.monotonic()
            await account.write({"subject": account.did}, collection=collection, rkey=rkey)
            seen["response"].note([rkey])
        await asyncio.wait(watchers, timeout=timeout, return_when=asyncio.FIRST_EXCEPTION)
        _raise_failures(watchers)
    return [
        Lags(place, [each.times.get(rkey, math.inf) - sent[rkey] for rkey in rkeys])
        for place, each in seen.items()
    ]


async def _read(feed: Feed, seen: _Sightings) -> None:
    await feed.wait(
        lambda event: seen.note(str(path).rpartition("/")[2] for path in event.paths), math.inf
    )


async def _poll(index: Xrpc, did: str, collection: str, seen: _Sightings) -> None:
    while True:
        links = await get_backlinks(index, did, collection, "subject", [did])
        if seen.note(link.rkey for link in links):
            return
        await asyncio.sleep(POLL_SECONDS)


def _raise_failures(watchers: Sequence[asyncio.Task[None]]) -> None:
    for watcher in watchers:
        if watcher.done():
            watcher.result()
