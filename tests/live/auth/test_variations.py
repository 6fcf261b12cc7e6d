"""Servers and runs that differ from the usual in ways that are nobody's fault."""

import secrets

import atcontract
from atcontract.handwritten.kit.forgery import forgeries
from atcontract.protocol.jwt import read_jwt
from tests.faults.auth_kit import act_as, bearer
from tests.rig import error, fault
from tests.rig.outcome import broken


@fault({})
async def opaque_tokens(call):
    if real := call.state.get(bearer(call)):
        act_as(call, real)
    session = (await call.success()).json
    for name in {"accessJwt", "refreshJwt"}.intersection(session or ()):
        handed_out = secrets.token_hex()
        call.state[handed_out], session[name] = session[name], handed_out


def test_opaque_tokens_raise_no_alarm(rig):
    only = ["auth.session", "auth.token", "auth.app-password.revocation"]
    report = rig.run(opaque_tokens, mode="mutate", only=only)
    assert (broken(report), report.exit_status) == (set(), 0)
    assert report["auth.token.forged"]["access"].held
    assert report["auth.token.kinds"]["typ"].held is None


def test_no_forgery_is_the_token_itself():
    for token in ("0000", "abc.def", "e30.e30.c2ln", "a.b.c.d.e", "W10.W10.", "ü.ü.ü"):
        assert token not in forgeries(token).values()
        assert (read_jwt(token) is not None) == (token == "e30.e30.c2ln")


NO_SITE = {"fixture_url": None, "fixture_listen": None, "local": None}


def test_a_server_on_loopback_needs_no_address_for_the_upstream(rig):
    report = rig.run(mode="mutate", only="proxy.response", **NO_SITE)
    assert report["proxy.response.relayed"].verdict == "pass"


@fault({}, on="com.example.*")
async def private_addresses_refused(call):
    return error(400, "InvalidRequest", "could not resolve proxy did")


def test_one_that_will_not_call_loopback_is_told_how_to_give_an_address(rig):
    (result,) = rig.run(
        private_addresses_refused, mode="mutate", only="proxy.request.forwarded", **NO_SITE
    ).results
    assert result.verdict == "skip"
    assert "--fixture-url" in result.reason


@fault({}, on="repo.describeRepo")
async def handle_on_a_public_domain(call):
    (await call.success()).json["handle"] = "alice.example.edu"


def test_a_public_handle_is_not_looked_up_for_a_loopback_target(rig):
    only = "identity.handle.resolves"
    (result,) = rig.run(handle_on_a_public_domain, only=only, dns_server=None).results
    assert result.verdict == "skip"
    assert "DNS: not asked; a loopback target causes no traffic" in result.reason


def test_a_development_server_needs_no_directory_or_dns(rig):
    report = atcontract.check(rig.url, only="identity")
    assert broken(report) == set()
    assert report["identity.handle.resolves"]["confirmed"].held
    assert report["identity.document.key"]["signs"].held
    assert "--plc-url" in report["identity.did.resolves"]["found"].reason


def test_the_old_references_expiry_in_milliseconds_is_caught(old_reference, tmp_path):
    options = old_reference.options() | {"state_dir": tmp_path}
    only = ["auth.service-token", "auth.session", "auth.token"]
    report = atcontract.check(old_reference.url, mode="mutate", only=only, **options)
    assert broken(report) == {("auth.service-token.limits", "exp-honoured")}
