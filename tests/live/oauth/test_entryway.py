"""A PDS whose users sign in elsewhere, with tokens that only that server can read."""

from tests.live.variations import entryway
from tests.live.variations.play import Server
from tests.rig.outcome import broken

ONLY = ["oauth.", "permissions.repo", "permissions.transitional", "identity."]


def held(report):
    return {(r.id, each.id) for r in report.results for each in r.expectations if each.held}


def run(rig, **options):
    server = Server(entryway.authorization_server_elsewhere, entryway.opaque_access_tokens)
    target = entryway.pds_origin(rig.stack)
    return rig.run(server.fault, target=target, mode="mutate", **options), server


def test_it_gets_the_same_verdicts(rig):
    usual = rig.run(mode="mutate", only=ONLY)
    report, server = run(rig, only=ONLY, auth_server=rig.url)
    assert server.idle == set()
    assert broken(report) == broken(usual)
    # The entryway keeps the handles.
    assert {check for check, _ in held(usual) - held(report)} == {
        "identity.handle.lookup",
        "identity.handle.resolves",
    }


def test_no_password_goes_there_unless_it_is_named(rig):
    report, _ = run(rig, only="oauth.grant.code-flow")
    (result,) = report.results
    assert result.verdict == "skip"
    assert "--auth-server" in result.reason
