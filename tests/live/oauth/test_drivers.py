"""Each way of signing in gets a grant, and a password goes nowhere else."""

import pytest

import atcontract
from tests.live.oauth import facades
from tests.rig import fault

SIGN_IN = {"mode": "mutate", "only": ["oauth.grant.code-flow", "oauth.grant.consent"]}


def assert_signs_in(report):
    for id in ("code", "exchanged", "sub"):
        assert report["oauth.grant.code-flow"][id].held, report["oauth.grant.code-flow"].reason
    for id in ("denied", "password"):
        assert report["oauth.grant.consent"][id].held, report["oauth.grant.consent"].reason


@pytest.mark.parametrize(
    "pages", [None, facades.html_forms(), facades.tranquil], ids=["reference", "form", "tranquil"]
)
def test_signs_in(rig, pages):
    assert_signs_in(rig.run(pages, **SIGN_IN))


def test_signs_in_to_the_older_reference(old_reference, tmp_path):
    options = old_reference.options() | SIGN_IN
    assert_signs_in(atcontract.check(old_reference.url, state_dir=tmp_path, **options))


def test_an_unknown_page_leaves_the_pushed_request_checks(rig):
    @fault({}, on="/oauth/authorize")
    async def passkeys_only(call):
        (await call.success()).body = "<button>Use a passkey</button>"

    report = rig.run(passkeys_only, mode="mutate", only=["oauth.", "permissions."])
    assert not [result.id for result in report.results if result.verdict == "error"]
    assert report["oauth.token.refresh"].verdict == "skip"
    assert "--interactive" in report["oauth.token.refresh"].reason
    assert report["oauth.par.accepted"].verdict == "pass"
    assert report["oauth.dpop.par-proofs"].verdict == "pass"


def test_a_form_cannot_send_the_password_to_another_server(rig):
    # The second PDS is one that the user named, so the transport alone would let it through.
    elsewhere = facades.html_forms(action=f"{rig.stack.other_url}/login")
    result = rig.run(elsewhere, **SIGN_IN)["oauth.grant.code-flow"]
    assert result.verdict == "skip"
    assert "may not submit" in result.reason


def test_the_metadata_cannot_either(rig):
    @fault({}, on="/.well-known/oauth-authorization-server")
    async def elsewhere(call):
        reply = await call.success()
        reply.json["authorization_endpoint"] = f"{rig.stack.other_url}/oauth/authorize"

    result = rig.run(elsewhere, **SIGN_IN)["oauth.grant.code-flow"]
    assert result.verdict == "skip"
    assert "--auth-server" in result.reason
