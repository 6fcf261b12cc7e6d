"""A whole run against a server that differs from the reference in legal ways finds no fault."""

import os
import re
from importlib.resources import files

import pytest

from atcontract.suite import assemble
from atcontract.target import pool
from tests.live.variations import access, entryway, servers, stream
from tests.live.variations.play import Server, on_frames

# One process makes the plain run for all.
pytestmark = pytest.mark.xdist_group("variations")
# Its variants go one by one, which takes a minute under latency.
SLOW = "contract.com.atproto.moderation.createReport"


@pytest.fixture(scope="module")
def run(rig, tmp_path_factory):
    """Runs everything with the reference's waivers, but not its list of served endpoints."""
    reference = (files("atcontract.profiles") / "reference-pds.toml").read_text()
    profile = tmp_path_factory.mktemp("profile") / "waivers.toml"
    profile.write_text(re.sub(r"(?s)\nserves = \[.*?\]", "", reference))
    interop = os.environ.get("ATCONTRACT_INTEROP")
    usual = {"mode": "lifecycle", "profile": profile, "interop": interop, "skip": SLOW}
    return lambda fault=None, **options: rig.run(fault, timeout=60, **usual, **options)


@pytest.fixture(scope="module")
def plain(run):
    return evaluated(run())


def evaluated(report):
    return {
        (result.id, each.id)
        for result in report.results
        for each in result.expectations
        if each.held is not None
    }


def played(run, variations, advised=(), **options):
    """What was evaluated. Only divergences and the `advised` shoulds may break."""
    server = Server(*variations)
    report = run(server.fault, **options)
    assert [(r.id, r.reason) for r in report.results if r.verdict == "error"] == []
    alarms = [
        f"{result.id} {each.id} ({each.level}): expected {seen.expected}, got {seen.actual}"
        for result in report.results
        for each in result.broken
        if not each.waiver and each.level != "divergence"
        if each.level == "must" or f"{result.id} {each.id}" not in advised
        for seen in each.findings[:1]
    ]
    assert not alarms, "\n".join(alarms)
    assert (report.exit_status, report.problems, report.leftovers) == (0, [], [])
    assert server.idle == set(), "these variations changed nothing"
    return evaluated(report)


def test_a_server_that_does_everything_its_own_way(run, plain):
    judged = played(run, servers.DIFFERENT)
    assert len(judged & plain) > 0.97 * len(plain), sorted(plain - judged)


def test_a_server_that_leaves_out_whatever_is_optional(run, plain):
    advised = [
        "xrpc.cors.preflight credentials",  # XRPC encourages CORS
        "xrpc.cors.responses success",
        "xrpc.cors.responses errors",
        "firehose.commit.ops prev",  # no commit can be inverted without it
        "firehose.write.delivered prev",
        "firehose.write.racing prev",
        "oauth.dpop.resource-nonces status",  # RFC 9449 gives 401
    ]
    # No account can move to a server without these.
    moving = next(c for c in assemble().checks if c.id == "journeys.migration.endpoints")
    advised += [f"{moving.id} {each.id}" for each in moving.expectations]
    judged = played(run, servers.MINIMAL, advised)
    # What it lacks cannot be judged, but that must not spread to what every server has.
    core = ("repo.", "firehose.", "blob.", "data.", "syntax.", "oauth.", "auth.session.")
    lacked = "blob.reference.limits", "repo.blocks.", "oauth.client.localhost", "oauth.token.revoc"
    wanted = {pair for pair in plain if pair[0].startswith(core) and not pair[0].startswith(lacked)}
    assert len(judged & wanted) > 0.95 * len(wanted), sorted(wanted - judged)


@pytest.mark.parametrize(
    "granting", [access.last_scope_unticked, access.no_transitional_scopes], ids=lambda v: v.name
)
def test_a_server_that_grants_fewer_scopes(run, granting):
    judged = played(run, [granting], only=["permissions", "oauth.resource", "oauth.token"])
    assert ("permissions.repo.collections", "others") in judged


def test_what_other_implementations_do(run):
    queue = "contract.com.atproto.temp.checkSignupQueue"
    only = [queue, "repo.proof.", "repo.swap.record", "repo.list-repos."]
    judged = played(run, servers.SEEN_ELSEWHERE, ["repo.list-repos.pages limit"], only=only)
    assert ("repo.proof.deep", "absence") in judged


def test_a_development_server_that_knows_of_no_tls(run):
    judged = played(run, [entryway.proofs_for_the_plain_address], only="oauth.grant.code-flow")
    assert ("oauth.grant.code-flow", "exchanged") in judged


def test_a_contract_that_meets_a_commit_without_rebase(run):
    # In a whole run, the message that a contract samples is seldom a commit.
    @on_frames
    def commits_only(frame):
        return [frame] if frame.type == "#commit" or frame.is_error else []

    contract = "contract.com.atproto.sync.subscribeRepos"
    assert (contract, "output") in played(run, [stream.no_rebase, commits_only], only=contract)


def test_a_distant_and_busy_server(run, plain, monkeypatch):
    # The run is mostly waiting, so more of it may happen at once.
    monkeypatch.setattr(pool, "_SIZE_WITH_PRIVATE_DIRECTORY", 32)
    judged = played(run, servers.DISTANT, concurrency=128)
    assert len(judged & plain) > 0.99 * len(plain), sorted(plain - judged)
