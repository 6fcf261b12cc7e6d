"""The rules of evidence."""

import asyncio

import pytest

from atcontract.profile_files.stale import stale_waivers
from atcontract.results.report import Waiver
from atcontract.runner.dsl import Skip, fixture
from atcontract.runner.evidence import Evidence
from atcontract.runner.profile import Profile
from tests.live.runner.declare import declared
from tests.rig import Reply, error, fault

DESCRIBE, SESSION = "com.atproto.server.describeServer", "com.atproto.server.getSession"
LIST = "com.atproto.sync.listRepos"


def judging(**outcomes):
    async def body(ctx):
        for id, held in outcomes.items():
            ctx.expect(id, held, equals=True)

    return declared(body)


@pytest.mark.parametrize(
    ("outcomes", "verdict", "status"),
    [
        ({"a": True, "b": True}, "pass", 0),
        ({"a": True}, "pass", 0),
        ({"a": True, "b": False}, "warn", 0),
        ({"a": False, "b": True}, "fail", 1),
        ({}, "skip", 2),
    ],
)
def test_verdict_follows_the_levels_broken(perform, outcomes, verdict, status):
    report = perform(judging(**outcomes))
    (result,) = report.results
    assert (result.verdict, report.exit_status) == (verdict, status)
    assert [each.held for each in result.expectations] == [outcomes.get("a"), outcomes.get("b")]


def test_a_waiver_turns_fail_into_warn_and_goes_stale_when_it_holds(perform):
    waiver = Waiver("test.*", "a", "Known.", "https://example.com")
    profile = Profile("mine", waivers=[waiver])
    broken, mended = judging(a=False), judging(a=True)
    report = perform(broken, profile=profile, strict=True)
    assert (report.results[0].verdict, report.results[0]["a"].waiver) == ("warn", waiver)
    assert report.exit_status == 0
    assert stale_waivers(profile, report.results, [broken]) == []
    assert stale_waivers(profile, perform(mended).results, [mended]) == [waiver]
    assert stale_waivers(profile, perform(judging()).results, [mended]) == []


def test_strict_fails_on_a_warning(perform):
    assert perform(judging(b=False), strict=True).exit_status == 1


@pytest.mark.parametrize(
    ("sent", "control", "held"),
    [(SESSION, DESCRIBE, True), (SESSION, SESSION, None), (DESCRIBE, SESSION, False)],
)
def test_a_refusal_counts_only_beside_a_success(perform, sent, control, held):
    async def body(ctx):
        ctx.expect_refused("a", await ctx.xrpc.query(sent), control=await ctx.xrpc.query(control))

    assert perform(declared(body)).results[0]["a"].held is held


@pytest.mark.parametrize(
    ("actual", "comparison"),
    [
        (True, {"equals": 1}),
        ({"n": [1.0]}, {"equals": {"n": [1]}}),
        (None, {"above": "3"}),
        (5, {"contains": "x"}),
        (0, {"one_of": [False]}),
    ],
)
def test_a_value_of_the_wrong_type_breaks_the_expectation(actual, comparison):
    assert Evidence({"a"}).expect("a", actual, **comparison) is False


def test_dependants_of_a_broken_prerequisite_skip_and_name_it(perform):
    builds = []

    @fixture()
    async def session(ctx):
        builds.append(1)
        return (await ctx.xrpc.query(SESSION)).need(str, "did")

    async def body(ctx):
        ctx.expect("a", await ctx.use(session), equals="")

    report = perform(declared(body, "one"), declared(body, "two"))
    assert [(r.verdict, SESSION in r.reason) for r in report.results] == [("skip", True)] * 2
    assert builds == [1]


def test_a_fault_in_one_check_spares_the_others(perform):
    async def body(ctx):
        raise KeyError("oops")

    report = perform(declared(body, "broken"), judging(a=True))
    assert [result.verdict for result in report.results] == ["error", "pass"]
    assert report.exit_status == 3


def test_results_keep_the_order_given_though_checks_run_at_once(perform):
    second_done = asyncio.Event()

    async def first(ctx):
        await second_done.wait()
        raise Skip("first")

    async def second(ctx):
        second_done.set()

    report = perform(declared(first, "z"), declared(second, "a"), max_time=5)
    assert [result.id for result in report.results] == ["z", "a"]
    assert not report.problems


def test_a_run_ends_at_its_time_limit(perform):
    async def body(ctx):
        await asyncio.Event().wait()

    report = perform(declared(body), max_time=0.05)
    assert (report.results[0].verdict, report.exit_status) == ("error", 3)


async def lists(ctx):
    ctx.expect_ok("a", await ctx.xrpc.query(LIST))


@pytest.mark.parametrize(("wait", "verdict"), [("0", "pass"), ("3600", "error")])
def test_a_429_is_waited_out_up_to_the_cap(perform, wait, verdict):
    @fault({}, on=LIST)
    async def limited_once(call):
        if not call.state:
            call.state["limited"] = True
            return Reply(429, {"error": "RateLimitExceeded"}, headers={"Retry-After": wait})
        return None

    assert perform(declared(lists), fault=limited_once).results[0].verdict == verdict


def test_a_gateway_page_proves_nothing(perform):
    @fault({}, on=LIST)
    async def gateway(call):
        return Reply(502, body=b"<html>")

    assert perform(declared(lists), fault=gateway).results[0].verdict == "error"


def test_a_method_hidden_behind_a_sign_in_wall_is_unserved_rather_than_broken(perform):
    @fault({}, on=[LIST, "com.example.*"])
    async def wall(call):
        return error(401, "AuthMissing")

    (result,) = perform(declared(lists, endpoints=[LIST]), fault=wall).results
    assert (result.verdict, result.reason) == ("skip", f"the server does not serve {LIST}")


def test_a_crash_is_no_proper_refusal_and_no_acceptance_either(perform):
    @fault({}, on=SESSION)
    async def crashes(call):
        return error(500, "InternalServerError")

    async def body(ctx):
        control = await ctx.xrpc.query(DESCRIBE)
        ctx.expect_refused("a", await ctx.xrpc.query(SESSION), control=control)

    (result,) = perform(declared(body), fault=crashes).results
    assert (result.verdict, result["a"].held, result["a"].level) == ("warn", False, "should")


@pytest.mark.parametrize(
    ("reads", "changes", "verdict", "attempts"),
    [("01", True, "pass", 2), ("000", True, "fail", 3), ("01", False, "fail", 1)],
)
def test_a_finding_on_data_that_changed_is_confirmed(perform, reads, changes, verdict, attempts):
    async def changed(ctx, value):
        return changes

    @fixture(changed=changed)
    async def live(ctx):
        seen.append(reads[len(seen)])
        return seen[-1]

    @fixture()
    async def derived(ctx):
        return int(await ctx.use(live))

    async def body(ctx):
        ctx.expect("a", await ctx.use(derived), equals=1)

    seen = []
    assert (perform(declared(body)).results[0].verdict, len(seen)) == (verdict, attempts)
