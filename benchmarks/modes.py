"""Each mode against the local reference server, from the command line and from the library."""

import asyncio
from collections import defaultdict

from atcontract import Settings
from atcontract.target.modes import MODES
from benchmarks.recording import record
from benchmarks.replay import replayed, simulated
from benchmarks.server import MeasuredStack
from benchmarks.timing import figure, heading, measure

LATENCY = 50


def stack_for(mode, **options):
    """The servers that --local starts."""
    return MeasuredStack(appview=mode != "readonly", second_pds=mode == "lifecycle", **options)


def read_only():
    heading("A read-only run of a server with one account")
    with stack_for("readonly") as stack:
        (cost,) = measure({"atcontract check": stack.check()}, runs=5)
        record(stack.url, **stack.options())  # Loads the suite for the library's runs.
    figure("seconds, less the idle window", cost.wall - Settings.idle_window, at_most=1)


def lifecycle():
    heading("A lifecycle run")
    with stack_for("lifecycle") as stack:
        before = stack.prepare()
        (cost,) = measure({"atcontract check --mode lifecycle": stack.check("lifecycle")}, runs=1)
        server = stack.prepare() - before
    figure("seconds", cost.wall, at_most=15)
    figure("the server's CPU seconds", server)
    figure("our CPU time, share of the server's", cost.cpu / server, at_most=0.5)


def beside_a_bare_client(mode):
    heading(f"The library in {mode} mode, beside a bare client")
    for latency in (0, LATENCY):
        with stack_for(mode, rate_limits=True) as stack:
            if mode == "readonly":
                stack.check()()  # Or the replay alone would meet a warm server.
            stack.prepare(latency)
            run = record(stack.url, mode=mode, **stack.options())
            bare = asyncio.run(replayed(run)) if mode == "readonly" else simulated(run)
        if run.report.problems or run.report.counts["error"]:
            print("  The next run was incomplete.")
        method = "replay" if mode == "readonly" else "simulation"
        what = f"{latency} ms added: {run.seconds:.1f} s, times the {method}"
        figure(what, run.seconds / bare, at_most=1.5)
        if mode == "readonly":
            figure("  and, to compare the methods, the simulation", run.seconds / simulated(run))
    figure("requests", run.report.requests)
    if mode != "readonly":
        allowances(run)


def allowances(run):
    """The most that the run used of each rate limit, by the server's own count."""
    left = defaultdict(list)
    for headers in (step.reply.headers for step in run.steps if step.reply):
        if policy := headers.get("RateLimit-Policy"):
            left[policy].append(int(headers["RateLimit-Remaining"]))
    for policy, remaining in left.items():
        points, seconds = map(int, policy.split(";w="))
        used = points - min(remaining)
        figure(f"used of a limit of {points} in {seconds} s", used, at_most=points)


if __name__ == "__main__":
    read_only()
    lifecycle()
    for mode in MODES:
        beside_a_bare_client(mode)
