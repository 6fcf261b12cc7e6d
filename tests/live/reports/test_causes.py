"""Causes and answers: the tables behind them, and what real runs get."""

from dataclasses import replace

import pytest

from atcontract.handwritten import causes as table
from atcontract.profile_files.write import write_profile
from atcontract.protocol import syntax
from atcontract.reports.causes import diagnosed
from atcontract.reports.findings import difference
from atcontract.reports.summary import errors
from atcontract.results.report import IMPACTS, ExpectationResult, Waiver
from atcontract.runner.profile import matches
from atcontract.suite import assemble
from tests.rig import Reply, error, fault

CHECKS = {check.id: check for check in assemble().checks}
# A profile adds these to any check.
OF_PROFILES = {"served", "judged"}


def answers(report):
    return {each.id: (each.answer, each.detail) for each in report.answers}


def own(report):
    return [cause for cause in report.causes if not cause.reference_too]


def test_every_expectation_has_an_impact():
    assert not [
        (id, each.id)
        for id, check in CHECKS.items()
        for each in check.expectations
        if table.default_for(id, ExpectationResult(each.id, each.level, None, [], ""))
        is table.NO_AREA
    ], "add its area to handwritten/causes/impacts.toml"


def test_the_tables_name_only_what_exists():
    rows = [*table.known_causes(), *table.default_impacts()]
    keys = ("findings", "explains", "decisive")
    patterns = [pattern for row in rows for key in keys for pattern in getattr(row, key, ())]
    unknown = []
    for pattern in patterns:
        ids = {e for id in filter(pattern.covers, CHECKS) for e in CHECKS[id].expectation_ids}
        unknown += [
            (pattern.check, name)
            for name in set(pattern.expectations) - OF_PROFILES
            if not any(matches(name, id) for id in ids)
        ]
    for question in table.questions():
        for id, names in question.evidence.items():
            unknown += [(id, name) for name in set(names) - CHECKS[id].expectation_ids]
    assert not unknown
    questions = {question.id for question in table.questions()}
    assert {row.impact for row in rows} <= set(IMPACTS)
    assert len({cause.id for cause in table.known_causes()}) == len(table.known_causes())
    for cause in table.known_causes():
        assert set(cause.breaks or ()) <= questions
        assert cause.fix, f"say how to fix {cause.id}"
        assert f"{cause.summary} {cause.fix}".format(endpoint="", endpoints="", actual="", note="")


def test_a_read_only_run_answers_what_it_can_and_names_the_mode_for_the_rest(stock_report):
    assert answers(stock_report) == {
        "network": ("yes", "--mode mutate checks more"),
        "sign-in": ("not checked", "needs --mode mutate"),
        "apps": ("not checked", "needs --mode mutate"),
        "data": ("yes", "--mode mutate checks more"),
        "security": ("not checked", "needs --mode mutate"),
        "migration": ("not checked", "needs --mode lifecycle"),
    }
    assert [cause.id for cause in stock_report.causes] == ["shared-with-reference"]


def test_the_reference_gets_six_yeses_from_their_evidence(rig):
    only = [id for question in table.questions() for id in question.evidence]
    report = rig.run(mode="lifecycle", only=only)
    assert set(answers(report).values()) == {("yes", None)}


def test_a_check_without_a_result_keeps_its_question_from_a_yes(stock_report):
    def errored(result):
        unjudged = [replace(each, held=None) for each in result.expectations]
        return replace(result, verdict="error", expectations=unjudged)

    results = [errored(r) if r.id == "firehose.seq.rising" else r for r in stock_report.results]
    found = answers(diagnosed(replace(stock_report, results=results)))
    assert found["network"] == ("not checked", "firehose.seq.rising gave no result")
    assert found["data"][0] == "yes"


def test_another_server_is_not_sent_to_the_references_profile(stock_report):
    assert diagnosed(replace(stock_report, server_version="other 1.0.0")).causes[0].fix is None


def test_every_finding_has_exactly_one_cause_and_the_worst_come_first(rig):
    @fault({}, on=["sync.getBlob", "/xrpc/_health"])
    async def careless(call):
        return Reply(200, "other bytes") if call.nsid.endswith("Blob") else error(404, "NotFound")

    report = rig.run(careless, only=["discovery.", "blob.", "xrpc."])
    named = [(id.check, id.expectation) for cause in report.causes for id in cause.findings]
    assert sorted(named) == sorted((r.id, each.id) for r in report.results for each in r.broken)
    impacts = [cause.impact for cause in own(report)]
    assert impacts == sorted(impacts, key=IMPACTS.index)
    assert {"security", "data", "conformity"} <= set(impacts)


def test_one_missing_check_is_one_cause_whatever_it_spoils(rig):
    @fault({}, on="repo.createRecord")
    async def takes_any_collection(call):
        reply = await call.forward()
        sent = call.json if isinstance(call.json, dict) else {}
        name = sent.get("collection")
        if reply.status == 400 and isinstance(name, str) and not syntax.is_nsid(name):
            cid = "bafyreigscut7bmihjjwmfscqdhmhgmo4of4wzbio7rl6irmtmxd3ukdg5i"
            return Reply(200, {"uri": f"at://{sent['repo']}/{name}/self", "cid": cid})
        return reply

    only = ["syntax.nsid.invalid", "contract.com.atproto.repo.createRecord"]
    report = rig.run(takes_any_collection, mode="mutate", only=only)
    [cause] = own(report)
    assert (cause.id, {id.check for id in cause.findings}) == ("collection-unchecked", set(only))
    assert answers(report)["data"][0] == "no"


@pytest.mark.parametrize(("method", "breaks"), [("listRecords", ["apps"]), ("describeRepo", [])])
def test_only_an_endpoint_that_apps_rely_on_decides_whether_they_work(rig, method, breaks):
    @fault({}, on=f"repo.{method}")
    async def answers_wrongly(call):
        reply = await call.success()
        reply.json |= {"cursor": 1, "handleIsCorrect": "yes"}

    [cause] = own(rig.run(answers_wrongly, only=f"contract.com.atproto.repo.{method}"))[:1]
    assert (cause.id.partition(":")[0], cause.breaks) == ("output-invalid", breaks)


def test_the_same_trouble_with_several_requests_is_one_kind_of_error(stock_report):
    reasons = ["GET /a: timed out", "GET /b: a gateway answered", "POST /c: a gateway answered"]
    pairs = zip(stock_report.results, reasons, strict=False)
    results = [replace(result, verdict="error", reason=reason) for result, reason in pairs]
    kinds = errors(replace(stock_report, results=results))
    assert [(why, len(ids)) for why, ids in kinds.items()] == [(reasons[1], 2), (reasons[0], 1)]


def test_a_lost_endpoint_is_named_once_for_every_check_that_it_stops(rig, tmp_path):
    @fault({}, on="sync.listRepos")
    async def unserved(call):
        return error(501, "MethodNotImplemented")

    options = {"only": ["contract.com.atproto.sync.listRepos", "repo.list-repos."]}
    write_profile(rig.run(**options), profile := tmp_path / "ours.toml")
    [cause] = rig.run(unserved, profile=profile, **options).causes
    assert (cause.summary.endswith(": sync.listRepos"), len(cause.findings)) == (True, 2)


def test_a_waiver_changes_the_verdict_of_a_cause_but_not_the_answer(broken_report):
    def waived(result):
        waiver = Waiver(result.id, "*", "Known.", "https://example.com")
        return replace(
            result, expectations=[replace(e, waiver=waiver) for e in result.expectations]
        )

    report = diagnosed(replace(broken_report, results=list(map(waived, broken_report.results))))
    assert {cause.verdict for cause in report.causes} == {"waived"}
    assert answers(report)["apps"][0] == "no"


NAMES = [f"com.example.note/key{number:03}" for number in range(40)]


@pytest.mark.parametrize(
    ("expected", "actual", "shown"),
    [
        (NAMES, NAMES[:20] + NAMES[21:], ("… 'com.example.note/key020', … ", "… … ")),
        ("a" * 500 + "b", "a" * 500 + "c", (f"…{'a' * 20}b'", f"…{'a' * 20}c'")),
        ([1, 2], [1, 3], ("[1, 2]", "[1, 3]")),
    ],
    ids=["list", "text", "short"],
)
def test_long_values_show_their_difference(expected, actual, shown):
    assert difference(repr(expected), repr(actual)) == shown
