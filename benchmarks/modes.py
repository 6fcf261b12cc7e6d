"""Each mode against the local reference server, and what one request costs the client."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from unittest.mock import patch

import httpx

import atcontract
from atcontract.client.transport import Transport
from atcontract.client.xrpc import open_server
from atcontract.runner.settings import variable
from benchmarks.server import MeasuredStack
from benchmarks.timing import figure, heading, measure

LATENCY = 50


def stack_for(mode, **options):
    """The servers that --local starts."""
    return MeasuredStack(appview=mode != "readonly", second_pds=mode == "lifecycle", **options)


def on_a_supplied_account():
    heading("A server with one account, read and then written to")
    with stack_for("readonly") as stack:
        reading, writing = stack.check(), stack.check("mutate")
        login = {"identifier": stack.account.handle, "password": stack.account.password}
        given = {variable(name): value for name, value in (login | {"admin_password": ""}).items()}
        writing = replace(writing, variables={**writing.variables, **given})
        jobs = {"atcontract check": reading, "atcontract check --mode mutate": writing}
        read, written = measure(jobs, runs=5)
        figure("read-only: wall time, times its CPU time", read.wall / read.cpu, at_most=1.4)
        figure("mutate: times a read-only run", written.wall / read.wall, at_most=3)
        stack.prepare(LATENCY)
        measure({f"atcontract check, {LATENCY} ms added to each request": reading}, runs=3)


def lifecycle():
    heading("A lifecycle run")
    with stack_for("lifecycle") as stack:
        before = stack.prepare()
        (cost,) = measure({"atcontract check --mode lifecycle": stack.check("lifecycle")}, runs=1)
        server = stack.prepare() - before
    figure("the server's CPU seconds", server)
    figure("our CPU time, share of the server's", cost.cpu / server, at_most=0.5)


def allowances(mode):
    """The most that a run uses of each rate limit, by the server's own count."""
    heading(f"Rate limits in {mode} mode")
    left, send = defaultdict(list), Transport.send

    async def noting(transport, request):
        reply = await send(transport, request)
        with suppress(KeyError):
            remaining = int(reply.headers["RateLimit-Remaining"])
            left[reply.headers["RateLimit-Policy"]].append(remaining)
        return reply

    with stack_for(mode, rate_limits=True) as stack, patch.object(Transport, "send", noting):
        figure("requests", atcontract.check(stack.url, mode=mode, **stack.options()).requests)
    for policy, remaining in left.items():
        points, seconds = map(int, policy.split(";w="))
        used = points - min(remaining)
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
    on_a_supplied_account()
    lifecycle()
    allowances("mutate")
    allowances("lifecycle")
