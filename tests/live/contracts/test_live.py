"""The contracts against the reference, and against servers that are wrong throughout."""

import sqlite3
from contextlib import closing
from random import Random

import pytest

import atcontract
from atcontract.generated.contracts import CONTRACTS
from atcontract.handwritten.notes import NOTES
from atcontract.runner.check import Suite
from atcontract.runner.contracts import paths
from atcontract.runner.contracts.checks import contract_checks
from tests.rig import Reply, error, fault

QUICK = {"only": ["contract."], "idle_window": 0.2}
PREFIX = "contract.com.atproto."
UNSERVED = 19
# What the reference charges for each write, and for deleting the record that it leaves.
POINTS = {"createRecord": 4, "applyWrites": 4, "putRecord": 2, "deleteRecord": 1}


def outcomes(report, held):
    return {
        f"{result.id.removeprefix(PREFIX)} {each.id}"
        for result in report.results
        for each in result.expectations
        if each.held is held and result.verdict != "skip"
    }


def test_every_endpoint_has_a_note_that_fits_its_lexicon():
    assert NOTES.keys() == {contract.nsid for contract in CONTRACTS}
    for contract in CONTRACTS:
        note = NOTES[contract.nsid]
        known = {step for variant in contract.variants for step in paths.lineage(variant.path)}
        named = {*note.free, *note.builds_at, *(path for path, _ in note.errors.values())}
        assert named <= known, contract.nsid
        assert note.errors.keys() <= set(contract.errors), contract.nsid
        assert contract.type != "procedure" or note.effect != "read", contract.nsid


def test_a_lifecycle_run_evaluates_every_served_endpoint(rig):
    report = rig.run(mode="lifecycle", **QUICK)
    skipped = [result for result in report.results if result.verdict == "skip"]
    assert ["does not serve" in result.reason for result in skipped] == [True] * UNSERVED
    assert not (report.counts["error"] or report.problems or report.leftovers)
    assert outcomes(report, False) == {
        "sync.getBlob error.BlobNotFound",
        "sync.getBlocks error.BlockNotFound",
    }
    # Whether a listing fills two pages depends on what the other contracts have made by then.
    unevaluated = {each for each in outcomes(report, None) if not each.endswith("pagination")}
    assert unevaluated - {"admin.getInviteCodes optional.cursor"} == {
        # The reference takes no value of these kinds, although the lexicon allows them.
        "admin.getInviteCodes unknown-value.sort",
        "server.createAccount optional.plcOp",
        "server.createAccount null.plcOp",
        "server.createAccount wrong-type.plcOp",
        "server.getServiceAuth at-max-length.aud",
        # Nothing makes these refuse a GET.
        "server.describeServer error-envelope",
        "temp.checkSignupQueue error-envelope",
    }


def test_a_read_only_run_exercises_every_public_query(rig):
    report = rig.run(admin_password=None, **QUICK)
    for contract in CONTRACTS:
        note, result = NOTES[contract.nsid], report[f"contract.{contract.nsid}"]
        if (note.effect, note.auth) == ("read", "none"):
            assert result["only-required"].held or "does not serve" in result.reason
        else:
            assert result.verdict == "skip"


def everywhere(answer):
    """Its refusals differ by endpoint, so that none of them looks unserved."""

    @fault({}, on="/xrpc/com.atproto.*")
    async def uniform(call):
        return answer(call)

    return uniform


@pytest.mark.parametrize("status", [400, 401])
def test_a_server_that_refuses_everything_passes_nothing(rig, status):
    refusing = everywhere(lambda call: error(status, message=call.nsid.upper()))
    report = rig.run(refusing, mode="lifecycle", **QUICK)
    assert not [each.id for result in report.results for each in result.expectations if each.held]
    assert not report.counts["error"]


def test_a_server_that_accepts_everything_passes_nothing(rig):
    report = rig.run(everywhere(lambda call: Reply(200, {})), mode="lifecycle", **QUICK)
    assert not (report.counts["pass"] or report.counts["error"])
    assert report[PREFIX + "server.getSession"]["no-credentials"].held is False


@pytest.mark.parametrize("garbage", [None, 7, "\ud800"], ids=ascii)
def test_garbage_in_an_answer_is_never_the_checkers_own_error(rig, garbage):
    random = Random(0)

    @fault({}, on="/xrpc/com.atproto.*")
    async def spoils_a_field(call):
        if not call.nsid.endswith(("createAccount", "describeServer")):
            answer = (await call.success()).json
            if isinstance(answer, dict) and answer:
                answer[random.choice(sorted(answer))] = garbage

    report = rig.run(spoils_a_field, mode="lifecycle", timeout=3, **QUICK)
    assert report.counts["fail"]
    assert not [r.reason for r in report.results if "the check itself failed" in (r.reason or "")]


def test_without_local_nothing_reaches_people(rig):
    seen = set()

    @fault({}, on="/xrpc/*")
    async def watch(call):
        if call.body or "Authorization" in call.headers:
            seen.add(call.nsid)

    rig.run(watch, mode="lifecycle", local=None, mailbox=None, **QUICK)
    assert "com.atproto.server.deactivateAccount" in seen
    assert not [nsid for nsid in seen if nsid in NOTES and NOTES[nsid].reaches]


def private_state(rig, did):
    queries = [
        "select handle, deactivatedAt, deleteAfter, takedownRef from actor where did = ?",
        "select email, passwordScrypt, emailConfirmedAt from account where did = ?",
        "select name from app_password where did = ?",
        "select id from refresh_token where did = ?",
        "select purpose from email_token where did = ?",
    ]
    folder = rig.stack.folder / "pds"
    with closing(sqlite3.connect(folder / "account.sqlite")) as accounts:
        state = [accounts.execute(query, [did]).fetchall() for query in queries]
    (store,) = folder.glob(f"actors/*/{did}/store.sqlite")
    with closing(sqlite3.connect(store)) as repository:
        return [*state, repository.execute("select uri, cid from record order by uri").fetchall()]


def lax_server(user, sent):
    """It executes whatever it is sent, as the account, and fills in what is wrong or missing."""
    target = {"repo": user.did, "collection": "com.example.seed.note", "rkey": "note-000"}
    record = {"record": {"$type": target["collection"], "text": "Overwritten"}}

    @fault({}, on="/xrpc/com.atproto.*")
    async def lax(call):
        authorization = call.headers.get("Authorization")
        reply = await call.forward()
        if ".repo." in call.nsid and authorization and reply.ok:
            call.state["Authorization"] = authorization
        is_probe = not (authorization or call.body)
        if reply.ok or is_probe or call.nsid.rpartition(".")[2].startswith(("get", "list")):
            return reply
        sent.append(call.nsid)
        given = call.json if isinstance(call.json, dict) else {}
        plausible = {k: v for k, v in given.items() if isinstance(v, str) and " " not in v}
        call.headers["Authorization"] = call.state.get("Authorization", "")
        call.method, call.headers["Content-Type"] = "POST", "application/json"
        call.json = target | record | plausible
        return await call.forward()

    return lax


def run_as(user, rig, server, state_dir, *, disposable):
    """The report of a lifecycle run on a supplied account, and whether the account changed."""
    before = private_state(rig, user.did)
    supplied = {"identifier": user.did, "password": user.password, "disposable_account": disposable}
    with rig.under(server):
        report = atcontract.check(
            rig.url, mode="lifecycle", state_dir=state_dir, **supplied, **QUICK
        )
        return report, private_state(rig, user.did) != before


@pytest.mark.parametrize("disposable", [False, True])
def test_a_lax_server_harms_a_supplied_account_only_if_it_is_disposable(rig, tmp_path, disposable):
    user, executed = rig.new_account(), []
    report, changed = run_as(user, rig, lax_server(user, executed), tmp_path, disposable=disposable)
    assert executed
    assert report[PREFIX + "repo.putRecord"]["only-required"].held
    assert changed is disposable


def test_a_supplied_account_gets_a_few_ordinary_writes(rig, tmp_path):
    writes, sign_ins = [], []

    @fault({}, on="/xrpc/com.atproto.*")
    async def watch(call):
        name = call.nsid.rpartition(".")[2]
        if (await call.forward()).ok and name in POINTS and isinstance(call.json, dict):
            batch = call.json.get("writes", [call.json])
            # The clean-up deletes in batches.
            if not all(each.get("$type", "").endswith("#delete") for each in batch):
                writes.append((name, call.body))
        if name == "createSession" and call.body:
            sign_ins.append(call)

    report, changed = run_as(rig.new_account(), rig, watch, tmp_path, disposable=False)
    assert not changed and len(writes) <= 8
    assert sum(POINTS[name] for name, _ in writes) <= 35
    assert max(len(body) for _, body in writes) < 400
    # One of them is the run's own.
    assert len(sign_ins) <= 3
    for name in POINTS:
        result = report[f"{PREFIX}repo.{name}"]
        assert result["only-required"].held and result["bad-credentials"].held
        assert "--disposable-account" in result["optional.swapCommit"].reason


def test_a_write_that_a_forged_token_gets_through_is_the_only_one(rig, tmp_path):
    written = []

    @fault({}, on="/xrpc/com.atproto.*")
    async def verifies_no_signature(call):
        if claims := call.headers.get("Authorization", "").rpartition(".")[0]:
            call.headers["Authorization"] = issued.get(claims, call.headers["Authorization"])
        reply = await call.success()
        if call.nsid.endswith("createSession"):
            bearer = f"Bearer {reply.json['accessJwt']}"
            issued[bearer.rpartition(".")[0]] = bearer
        elif call.nsid.endswith("putRecord"):
            written.append(call)

    issued = {}
    report, _ = run_as(rig.new_account(), rig, verifies_no_signature, tmp_path, disposable=False)
    assert report[PREFIX + "repo.putRecord"]["bad-credentials"].held is False
    assert len(written) == 1


def test_a_server_that_takes_only_images_passes_uploads(rig):
    @fault({}, on="repo.uploadBlob")
    async def images_only(call):
        if call.body and not call.body.startswith(b"\x89PNG"):
            return error(400, "InvalidRequest", "Only images")

    name = PREFIX + "repo.uploadBlob"
    assert rig.run(images_only, mode="mutate", only=[name])[name].verdict == "pass"


def test_a_query_without_a_note_is_called_without_credentials(rig, monkeypatch):
    names = ("sync.listRepos", "server.getSession", "repo.createRecord")
    new = [each for each in CONTRACTS if each.nsid.endswith(names)]
    suite = Suite(contract_checks(new, {}), {each.nsid: each.type for each in new})
    monkeypatch.setattr("atcontract.api.assemble", lambda *_, **__: suite)
    report = rig.run(mode="mutate")
    public, private, procedure = (report[PREFIX + name] for name in names)
    assert public["output"].held and public["above-maximum.limit"].held
    assert (private.verdict, procedure.verdict) == ("skip", "skip")
    assert "needs credentials" in private.reason


def test_a_sound_server_leaves_a_disposable_account_as_it_was(rig, tmp_path):
    report, changed = run_as(rig.new_account(), rig, None, tmp_path, disposable=True)
    assert not changed
    for name in ("identity.updateHandle", "server.deactivateAccount", "server.createAppPassword"):
        assert report[PREFIX + name].verdict == "pass"


def test_a_write_that_a_gateway_loses_is_sent_again(rig):
    @fault({}, on="repo.putRecord")
    async def loses_every_third(call):
        call.state["calls"] = call.state.get("calls", 0) + 1
        if call.state["calls"] % 3 == 0 and "Authorization" in call.headers:
            return Reply(502, body=b"Bad Gateway")

    name = PREFIX + "repo.putRecord"
    assert rig.run(loses_every_third, mode="mutate", only=[name])[name].verdict == "pass"


@pytest.mark.parametrize(("domain", "verdict"), [(".test", "fail"), (".example.org", "skip")])
def test_a_handle_that_does_not_resolve_fails_only_the_server_that_keeps_it(rig, domain, verdict):
    @fault({}, on="identity.resolveHandle")
    async def lapsed(call):
        return error(400, "InvalidRequest", "Unable to resolve handle")

    @lapsed.also("server.describeServer")
    async def _(call):
        (await call.success()).json["availableUserDomains"] = [domain]

    name = PREFIX + "identity.resolveHandle"
    assert rig.run(lapsed, only=[name])[name].verdict == verdict
