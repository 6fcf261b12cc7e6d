"""How long a bare client needs for a recorded run: the same requests, dependencies and waits."""

import asyncio
import heapq
import time
from collections import defaultdict
from itertools import count

import aiohttp
from yarl import URL

from atcontract.client.network import Network


def _followers(recording):
    followers = defaultdict(list)
    for step in recording.steps:
        followers[step.cause.step].append(step)
    return followers


async def replayed(recording):
    """Send the requests to the real server again. Only a read-only run can be repeated so."""
    followers, changed = _followers(recording), []
    slots = asyncio.Semaphore(Network.concurrency)

    async def after(step):
        ending = recording.ending.wait if step is recording.ending.step else 0
        await asyncio.gather(*map(send, followers[step]), asyncio.sleep(ending))

    async def send(step):
        request = step.request
        await asyncio.sleep(step.cause.wait)
        if step.reply:
            url = URL(request.url, encoded=True)
            async with (
                slots,
                session.request(
                    request.method, url, headers=request.headers, allow_redirects=False
                ) as response,
            ):
                await response.read()
            if response.status != step.reply.status:
                changed.append(request.url)
        await after(step)

    started = time.perf_counter()
    async with aiohttp.ClientSession(headers={"User-Agent": "atcontract"}) as session:
        await after(None)
    # A few ask about the run's own web site, which has gone.
    if len(changed) > len(recording.steps) / 100:
        raise RuntimeError(f"the replay is not faithful: these got another status: {changed}")
    return time.perf_counter() - started


def simulated(recording):
    """A client that takes no time, to which each answer takes as long as it did in the run."""
    followers, order = _followers(recording), count()
    slots, ready, answered = [0.0] * Network.concurrency, [], {}

    def answer(step, moment):
        answered[step] = moment
        for follower in followers[step]:
            heapq.heappush(ready, (moment + follower.cause.wait, next(order), follower))

    answer(None, 0.0)
    while ready:
        moment, _, step = heapq.heappop(ready)
        moment = max(moment, slots[0]) + step.seconds
        heapq.heapreplace(slots, moment)
        answer(step, moment)
    return max(*slots, answered[recording.ending.step] + recording.ending.wait)
