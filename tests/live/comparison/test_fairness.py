"""What is no divergence, and what real servers are told."""

import atcontract
from tests.rig import error, fault


def verdicts(report, verdict):
    return {r.id.removeprefix("reference.") for r in report.results if r.verdict == verdict}


def test_following_the_lexicon_where_the_reference_does_not(rig):
    @fault({}, on="server.createAccount")
    async def declared_error(call):
        taken = b"already taken" in (await call.forward()).body
        return error(400, "HandleNotAvailable", "Choose another") if taken else None

    report = rig.run(declared_error, only="reference.signup.taken-handle", mode="lifecycle")
    assert verdicts(report, "pass") == {"signup.taken-handle"}


def test_a_crash_is_left_to_the_contracts(rig):
    @fault({}, on="repo.applyWrites")
    async def crashes(call):
        return error(500, "InternalServerError") if b"[]" in call.body else None

    report = rig.run(crashes, only="reference.write.empty-batch", mode="mutate")
    assert verdicts(report, "skip") == {"write.empty-batch"}


def test_a_server_that_refuses_nearly_everything_is_not_compared(rig):
    needed = ("describeServer", "createAccount", "createSession", "deleteAccount", "subscribeRepos")
    for refusal in ((400, "InvalidRequest"), (404, "NotFound"), (501, "MethodNotImplemented")):

        @fault({})
        async def refuses(call, refusal=refusal):
            return None if call.path.endswith(needed) else error(*refusal)

        report = rig.run(refuses, only="reference", mode="lifecycle", timeout=2)
        assert verdicts(report, "warn") | verdicts(report, "error") == set()
        served = {"server.handle-domains", "signup.taken-email", "signup.taken-handle"}
        served |= {"session.wrong-password", "session.email-any-case"}
        # That one reads only the tokens, but skips where refreshSession is plainly unserved.
        assert verdicts(report, "pass") - {"session.claims"} == served


def test_an_earlier_release_behaves_alike(old_reference, tmp_path):
    options = old_reference.options() | {"state_dir": tmp_path}
    report = atcontract.check(old_reference.url, only="reference", mode="lifecycle", **options)
    assert verdicts(report, "warn") | verdicts(report, "error") == set()
    assert len(verdicts(report, "pass")) >= 40


def test_arroba_differs_where_it_does(arroba):
    options = arroba.options() | {"disposable_account": True}
    report = atcontract.check(arroba.url, only="reference", mode="mutate", **options)
    assert not verdicts(report, "error")
    assert verdicts(report, "warn") == {
        "http.preflight-cached",
        "list.key-as-cursor",
        "list.newest-first",
        "repo-status.rev",
        "session.active",
        "session.wrong-password",
        "write.repeated-like",
        "write.unchanged-put",
        "write.validation-status",
    }
    (finding,) = report["reference.list.newest-first"]["alike"].findings
    assert finding.expected == "order of keys: descending"
    assert finding.actual == "order of keys: ascending"
