"""A written profile hides what it was written for, and no more."""

import pytest

from atcontract.profile_files.read import load_profile
from atcontract.profile_files.stale import too_wide_waivers
from atcontract.profile_files.write import write_profile
from atcontract.results.report import Waiver
from atcontract.runner.profile import Profile
from tests.faults.firehose_delivery import racing_commits_swapped
from tests.live.runner.declare import declared
from tests.rig import error, fault

PUT, APPLY = "contract.com.atproto.repo.putRecord", "contract.com.atproto.repo.applyWrites"


@pytest.fixture
def written(tmp_path):
    def write(report):
        write_profile(report, tmp_path / "ours.toml")
        return tmp_path / "ours.toml"

    return write


def failing(*cases):
    async def body(ctx):
        for case in ("an empty key", "a long key", "a dot"):
            note = f"{case} in {ctx.collection()}"
            ctx.expect("a", case in cases, equals=False, note=note)
        ctx.holds("b")

    return declared(body)


def test_a_waiver_hides_one_cause(perform, written):
    profile = load_profile(written(perform(failing("an empty key"))))
    assert perform(failing("an empty key"), profile=profile, strict=True).exit_status == 0
    (result,) = perform(failing("an empty key", "a dot"), profile=profile).results
    assert (result.verdict, result["a"].findings[0].cause) == ("fail", "a dot in #")


def test_a_known_crash_of_an_endpoint_hides_no_new_one(rig, written, tmp_path):
    def crashing_on(*rkeys):
        @fault({}, on="repo.putRecord")
        async def crashes(call):
            if isinstance(call.json, dict) and call.json.get("rkey") in rkeys:
                return error(500, "InternalServerError")

        return crashes

    (checks := tmp_path / "mine.py").write_text(PUTS)
    options = {"only": [PUT, "mine."], "check_files": checks, "mode": "mutate", "strict": True}
    profile = written(rig.run(crashing_on("one"), **options))
    assert rig.run(crashing_on("one"), profile=profile, **options).exit_status == 0
    report = rig.run(crashing_on("two"), profile=profile, **options)
    (broken,) = (each for each in report[PUT].broken if not each.waiver)
    assert broken.findings[0].cause.endswith("500 InternalServerError during mine.two")
    assert [waiver.cause[-8:] for waiver in report.stale_waivers] == ["mine.one"]


PUTS = """
from atcontract.runner.dsl import Check, Needs, must

def putting(rkey):
    async def body(ctx):
        alice, name = await ctx.account("alice"), ctx.collection()
        await alice.repo("putRecord", collection=name, rkey=rkey, record={"$type": name})
        ctx.holds("sent")
    rules, needs = [must("sent", "Sent.", cites="XRPC-01")], Needs(["alice"])
    return Check(f"mine.{rkey}", "Puts.", 1, "mutate", "spec", "Why.", rules, body, needs)

CHECKS = [putting("one"), putting("two")]
"""


def test_a_race_may_go_wrong_in_another_way_next_time(rig, written):
    only = ["firehose.write.racing", "firehose.commit.chain"]
    options = {"only": only, "mode": "mutate", "strict": True}
    profile = load_profile(written(rig.run(racing_commits_swapped, **options)))
    assert profile.waiver("firehose.write.racing", "once", ["any"]).intermittent
    assert not profile.waiver("firehose.commit.chain", "rev-not-ahead", ["any"])


def test_losing_what_was_served_and_judged_fails(rig, written):
    @fault({}, on="repo.applyWrites")
    async def gone(call):
        return error(501, "MethodNotImplemented")

    options = {"only": [APPLY, "repo.batch.applied", "discovery.server.health"], "mode": "mutate"}
    profile = written(rig.run(**options))
    report = rig.run(gone, profile=profile, **options)
    lost = {result.id: each.id for result in report.results for each in result.broken}
    assert (lost, report.exit_status) == ({APPLY: "served", "repo.batch.applied": "judged"}, 1)
    assert rig.run(gone, profile=profile, **options | {"mode": "readonly"}).exit_status == 0


def test_writing_keeps_what_the_file_holds(perform, written, tmp_path):
    old = '# Ours\n[[waiver]]\ncheck = "x"  # why\nexpectation = "y"\nnote = "n"\nlink = "l"\n'
    (tmp_path / "ours.toml").write_text(old)
    report = perform(failing("a dot"))
    text = written(report).read_text()
    assert "# Ours" in text and "# why" in text and written(report).read_text() == text
    profile = load_profile(written(report))
    assert ([w.check for w in profile.waivers], profile.judged) == (
        ["x", "test.check"],
        {"test.check"},
    )


def test_a_pattern_that_covers_what_holds_is_reported(perform):
    profile = Profile("ours", waivers=[Waiver("test.check", "*", "Known.", "https://example.com")])
    report = perform(failing("a dot"), profile=profile)
    assert report.exit_status == 0
    assert "also covers 1" in too_wide_waivers(profile, report.results)[0]
