"""No account is created without the user's consent, unless its directory is private."""

import pytest

from atcontract.runner.schedule import Hooks
from tests.live.runner.declare import mutating, recorder, supplied, writes
from tests.rig import error, fault

# A server on loopback that may use any directory.
UNKNOWN_DIRECTORY = {"local": False, "plc_url": None}


def signups(records):
    return [body for _, nsid, body in records.calls if nsid.endswith(".createAccount") and body]


class Asking(Hooks):
    def __init__(self, answer):
        self.answer, self.questions = answer, []

    def confirm(self, question):
        self.questions.append(question)
        return self.answer


@pytest.mark.parametrize(
    ("answer", "options", "verdict", "asked"),
    [
        (False, UNKNOWN_DIRECTORY, "skip", 1),
        (True, UNKNOWN_DIRECTORY, "pass", 1),
        (False, UNKNOWN_DIRECTORY | {"yes": True}, "pass", 0),
        (False, {"local": False}, "pass", 0),
    ],
)
def test_only_a_private_directory_spares_the_question(perform, answer, options, verdict, asked):
    hooks, checks = Asking(answer), [mutating(writes, "one"), mutating(writes, "two")]
    report = perform(*checks, hooks=hooks, mode="mutate", **options)
    assert {result.verdict for result in report.results} == {verdict}
    assert ["permanent" in each and "relay" in each for each in hooks.questions] == [True] * asked
    assert ["--yes" in problem for problem in report.problems] == [True] * (verdict == "skip")


def test_a_public_directory_needs_consent_even_with_local(perform, on_the_internet):
    report = perform(mutating(writes), fault=(records := recorder()), mode="mutate", local=True)
    assert (signups(records), report.exit_status) == ([], 3)


@pytest.mark.parametrize(("options", "most"), [({}, 5), ({"max_accounts": 7}, 7)])
def test_a_public_directory_limits_the_accounts(perform, options, most):
    checks = [mutating(writes, f"new{n}", kind="fresh") for n in range(9)]
    checks.append(mutating(writes, "shared", accounts=["alice", "bob", "carol"]))
    options = UNKNOWN_DIRECTORY | {"mode": "lifecycle", "yes": True, **options}
    report = perform(*checks, fault=(records := recorder()), **options)
    assert (len(signups(records)), report["shared"].verdict) == (most, "pass")
    assert all("--max-accounts" in each.reason for each in report.results if each.verdict == "skip")


def test_the_run_stops_creating_if_the_first_did_went_elsewhere(perform):
    records = recorder()

    @fault({}, on="plc")
    async def never_heard_of_it(call):
        return error(404, "NotFound")

    never_heard_of_it.handlers += records.handlers
    checks = [mutating(writes, f"new{n}", kind="fresh") for n in range(4)]
    report = perform(*checks, fault=never_heard_of_it, mode="lifecycle")
    assert (len(signups(records)), report.leftovers, report.exit_status) == (1, [], 3)
    assert "did not register" in report.problems[0]


@pytest.mark.parametrize("why", ["no consent", "a supplied account"])
def test_no_check_registers_a_did_unasked(rig, request, why):
    @fault({}, on=["plc", "server.createAccount"])
    async def notes_signups(call):
        if call.body:
            paths.append(call.path)

    if why == "no consent":
        request.getfixturevalue("on_the_internet")
    paths, options = [], {} if why == "no consent" else supplied(rig.new_account())
    only = ["migration.", "account.signup", "auth.inbound", "contract.com.atproto.server.createAcc"]
    report = rig.run(notes_signups, **options | {"mode": "lifecycle", "only": only})
    assert (paths, report.counts["error"]) == ([], 0)
