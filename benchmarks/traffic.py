"""What one request costs the client, and how much of the server's rate limits a run uses."""

import asyncio
import time

import httpx

import atcontract
from atcontract.client.xrpc import open_server
from benchmarks.server import stack_for
from benchmarks.timing import figure, heading


def allowances(mode):
    """The most that a run uses of each rate limit, by the server's own count."""
    heading(f"Rate limits in {mode} mode")
    with stack_for(mode, rate_limits=True) as stack:
        # As an operator's run, without the calls that only --local makes.
        report = atcontract.check(stack.url, mode=mode, **stack.options() | {"local": False})
        left = stack.least_left()
    figure("requests", report.requests)
    # A run stops short of a limit, so staying under it proves nothing by itself.
    figure("checks that ended in an error", report.counts["error"], at_most=0)
    for policy, remaining in left.items():
        points, seconds = map(int, policy.split(";w="))
        used = points - remaining
        figure(f"used of a limit of {points} in {seconds} s", used, at_most=points)


async def one_request(url, at_once=16, rounds=100):
    heading(f"Microseconds of CPU for a request, {at_once} at a time")

    async def ask(get):
        for _ in range(rounds):
            await get("GET", f"{url}/xrpc/com.atproto.server.describeServer")

    async with open_server(url) as ours, httpx.AsyncClient(trust_env=False) as plain:
        for name, get in {"our transport": ours.fetch, "httpx as it comes": plain.request}.items():
            started = time.thread_time()
            await asyncio.gather(*(ask(get) for _ in range(at_once)))
            figure(name, round((time.thread_time() - started) / (at_once * rounds) * 1e6))


if __name__ == "__main__":
    with stack_for("readonly") as measured:
        asyncio.run(one_request(measured.direct_url))
    allowances("mutate")
    allowances("lifecycle")
