"""Each mode against the local reference server, from the command line and from the library."""

import asyncio

from atcontract import Settings
from benchmarks.recording import record
from benchmarks.replay import replayed, simulated
from benchmarks.server import MeasuredStack
from benchmarks.timing import figure, heading, measure

LATENCY = 50
# What the reference allows one address in five minutes.
XRPC_ALLOWANCE = 3000


def read_only(stack):
    heading("A read-only run of a server with one account")
    stack.check()()  # Warms the server.
    (cost,) = measure({"atcontract check": stack.check()}, runs=5)
    figure("seconds, less the idle window", cost.wall - Settings.idle_window, at_most=1)


def lifecycle(stack):
    heading("A lifecycle run")
    before = stack.prepare()
    (cost,) = measure({"atcontract check --mode lifecycle": stack.check("lifecycle")}, runs=1)
    figure("seconds", cost.wall, at_most=15)
    figure(
        "our CPU time, share of the server's", cost.cpu / (stack.prepare() - before), at_most=0.5
    )


def beside_a_bare_client(stack, mode):
    heading(f"The library in {mode} mode, beside a bare client")
    for latency in (0, LATENCY):
        stack.prepare(latency)
        run = record(stack.url, mode=mode, **stack.options())
        if run.report.exit_status > 1:
            raise SystemExit(f"the {mode} run was incomplete")
        took = f"{latency} ms added: {run.seconds:.1f} s"
        if mode == "readonly":
            figure(f"{took}, times a replay", run.seconds / asyncio.run(replayed(run)), at_most=1.5)
        figure(f"{took}, times a simulation", run.seconds / simulated(run), at_most=1.5)
    sent = [step.request for step in run.steps if step.status]
    calls = sum(1 for request in sent if request.nsid and request.origin == stack.url)
    figure("requests", len(sent))
    limit = None if mode == "lifecycle" else XRPC_ALLOWANCE
    figure("XRPC calls to the target", calls, at_most=limit)


def main():
    with MeasuredStack(appview=True, second_pds=True) as stack:
        read_only(stack)
        record(stack.url, **stack.options())  # Loads what a run imports as it goes.
        beside_a_bare_client(stack, "readonly")
        lifecycle(stack)
        beside_a_bare_client(stack, "mutate")
        beside_a_bare_client(stack, "lifecycle")


if __name__ == "__main__":
    main()
