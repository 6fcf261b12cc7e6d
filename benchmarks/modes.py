"""Each mode against the local reference server, through each interface."""

import json
from dataclasses import replace

from atcontract.settings import variable
from benchmarks.server import stack_for
from benchmarks.timing import ATCONTRACT, Job, figure, heading, measure, python

LATENCY = 50
# One of each sort: hand-written, generated, and with a finding.
RERUNS = ("repo.get.present", "contract.com.atproto.repo.getRecord", "xrpc.errors.challenge")


def read_only(stack):
    heading("A read-only run")
    command = stack.check()
    call = f"atcontract.check({stack.url!r}, plc_url={stack.plc_url!r})"
    library = python(f"import atcontract; assert {call}.requests")
    command()  # Node compiles the server's code as it is used.
    before = stack.prepare()
    read, _ = measure({"atcontract check": command, "atcontract.check()": library}, runs=5)
    figure("the server's CPU seconds for one run", (stack.prepare() - before) / 10)
    figure("wall time, times its CPU time", read.wall / read.cpu, at_most=1.4)
    stack.prepare(LATENCY)
    measure({f"atcontract check, {LATENCY} ms added to each request": command}, runs=1)
    stack.prepare()


def one_check(stack):
    heading("Rerunning one check")
    jobs = {check: stack.check("--only", check) for check in RERUNS}
    least, *costs = measure({"import httpx, pydantic": python("import httpx, pydantic")} | jobs, 5)
    for check, cost in zip(RERUNS, costs, strict=True):
        figure(f"{check}, times that", cost.wall / least.wall)
        start = cost.wall - json.loads(cost.output)["seconds"]
        figure("  without the time of its requests", start / least.wall, at_most=2)


def light_mutate(stack):
    heading("Light mutate, on a supplied account")
    job = stack.check("--mode", "mutate")
    login = {"identifier": stack.account.handle, "password": stack.account.password}
    job = replace(job, variables=job.variables | {variable(k): v for k, v in login.items()})
    job()
    before = stack.prepare()
    job()
    figure("the server's CPU seconds for one run", stack.prepare() - before)
    jobs = {"atcontract check --mode mutate": job, "atcontract check": stack.check()}
    written, read = measure(jobs, runs=9)
    figure("times a read-only run", written.wall / read.wall, at_most=3)


def lifecycle():
    heading("A lifecycle run")
    with stack_for("lifecycle") as stack:
        job = stack.check("--mode", "lifecycle", equipped=True)
        before = stack.prepare()
        (cost,) = measure({"atcontract check --mode lifecycle": job}, runs=1)
        server = stack.prepare() - before
    figure("the server's CPU seconds", server)
    figure("our CPU time, share of the server's", cost.cpu / server, at_most=0.5)


def with_its_own_server():
    heading("From a warm cache, with the server's start")
    measure({"atcontract check --local": Job([*ATCONTRACT, "check", "--local"])}, runs=3)


if __name__ == "__main__":
    with stack_for("readonly") as measured:
        read_only(measured)
        one_check(measured)
        light_mutate(measured)
    lifecycle()
    with_its_own_server()
