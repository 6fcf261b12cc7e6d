"""A connection that ends with no answer: the server's crash, or the link's doing."""

import asyncio

import pytest

from atcontract.suite import assemble
from tests.live.runner.declare import mutating
from tests.rig import Reply, fault

CREATE = "com.atproto.repo.createRecord"
CONTRACT = f"contract.{CREATE}"


async def writes_twice(ctx):
    alice, collection = await ctx.account("alice"), ctx.collection()
    await alice.write(collection=collection)
    ctx.holds("a")
    await alice.write({"text": "odd"}, collection=collection)
    ctx.holds("b")


def run(perform, fault, **options):
    contract = next(check for check in assemble(only=[CONTRACT]).checks if check.id == CONTRACT)
    return perform(mutating(writes_twice), contract, fault=fault, mode="mutate", **options)


def is_odd(call):
    return b'"odd"' in (call.body or b"")


@pytest.mark.parametrize("behind_a_gateway", [False, True])
def test_a_write_that_always_ends_its_connection_is_the_endpoints_finding(
    perform, behind_a_gateway
):
    @fault({}, on=CREATE)
    async def panics(call):
        if is_odd(call):
            return Reply(502, body=b"Bad Gateway") if behind_a_gateway else call.hang_up()

    report = run(perform, panics)
    causes = [finding.cause for finding in report[CONTRACT]["no-server-error"].findings]
    assert f"{CREATE} no answer during test.check" in causes
    assert (report["test.check"].verdict, report["test.check"].skip) == ("skip", "prerequisite")
    assert report.exit_status == 0


def test_an_endpoint_that_goes_down_altogether_stays_an_error(perform):
    @fault({}, on=CREATE)
    async def goes_down(call):
        if is_odd(call) or call.state:
            call.state["down"] = True
            return Reply(502, body=b"Bad Gateway")

    report = run(perform, goes_down)
    assert (report["test.check"].verdict, report.exit_status) == ("error", 3)


def test_losses_at_different_places_are_no_crash(perform):
    @fault({}, on=CREATE)
    async def loses_each_write_in_turn(call):
        ours = b'"atcontract"' in (call.body or b"") or is_odd(call)
        if ours and is_odd(call) == call.state.get("odd", True):
            call.state["odd"] = not is_odd(call)
            call.hang_up()

    report = run(perform, loses_each_write_in_turn)
    assert report["test.check"].verdict == "error"
    assert not any(
        "no answer" in each.cause for each in report[CONTRACT]["no-server-error"].findings
    )


def test_a_variant_that_is_lost_a_few_times_is_no_crash(rig):
    @fault({}, on="server.getSession")
    async def loses_five_posts(call):
        if call.method == "POST" and "Authorization" in call.headers:
            call.state["lost"] = call.state.get("lost", 0) + 1
            return Reply(502, body=b"Bad Gateway") if call.state["lost"] <= 5 else None

    id = "contract.com.atproto.server.getSession"
    assert rig.run(loses_five_posts, mode="mutate", only=id)[id].verdict == "pass"


def test_a_crash_on_false_credentials_is_found_without_signing_in(rig):
    @fault({}, on="server.getSession")
    async def panics(call):
        if "Authorization" in call.headers:
            call.hang_up()

    id = "contract.com.atproto.server.getSession"
    result = rig.run(panics, only=id)[id]
    assert result.verdict == "warn"
    assert [each.note for each in result["no-server-error"].findings] == ["bad-credentials"]


def test_another_finding_of_the_endpoint_does_not_excuse_a_hang(perform):
    @fault({}, on=CREATE)
    async def hangs_and_is_lax(call):
        if is_odd(call):
            await asyncio.sleep(3)
        if call.method == "GET":
            return Reply(200, {})

    report = run(perform, hangs_and_is_lax, timeout=2)
    assert report[CONTRACT].broken
    assert report["test.check"].verdict == "error"
