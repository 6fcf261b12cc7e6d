"""Servers and runs that differ from the usual in ways that are nobody's fault."""

import secrets

import aiohttp
import pytest

import atcontract
from atcontract.client.hosting import Response, Site
from atcontract.handwritten.kit.forgery import forgeries
from atcontract.protocol.jwt import read_jwt
from tests.faults.auth_kit import act_as, bearer, claims
from tests.rig import error, fault
from tests.rig.outcome import broken

PDS = "AtprotoPersonalDataServer"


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
    assert broken(report) == {
        ("auth.service-token.limits", "exp-honoured"),
        ("auth.service-token.claims", "aud-fragment"),
    }


def administered_by(is_admin):
    """A server whose administrator is an account, as Tranquil's first one is."""

    @fault({}, on="admin.*")
    async def server(call):
        if (did := claims(call).get("sub")) and is_admin(call, did):
            password = call.stack.admin_password
            call.headers["Authorization"] = aiohttp.encode_basic_auth("admin", password)

    return server


def test_the_first_account_may_be_the_administrator(rig):
    server = administered_by(lambda call, did: call.state.setdefault("first", did) == did)
    report = rig.run(server, mode="mutate", only="auth.admin.reads")
    assert report["auth.admin.reads"]["user-token"].held


def test_a_supplied_account_may_be_the_administrator(rig):
    account = rig.new_account()
    supplied = {"identifier": account.did, "password": account.password, "admin_password": None}
    server = administered_by(lambda _, did: did == account.did)
    report = rig.run(server, mode="mutate", only="auth.admin.reads", **supplied)
    assert broken(report) == set()
    assert "administrator" in report["auth.admin.reads"]["user-token"].reason


@fault({}, on="server.createAccount")
async def aud_must_name_the_service(call):
    """The proxy holds no key of the DID, so the reference gets the bare token that came first."""
    about = claims(call)
    if about and "#" not in about["aud"]:
        call.state[about["iss"]] = bearer(call)
        return error(401, "BadJwtAudience")
    if about:
        act_as(call, call.state[about["iss"]])


def test_a_server_may_refuse_a_bare_audience(rig):
    report = rig.run(aud_must_name_the_service, mode="lifecycle", only="migration.inbound.creation")
    assert report["migration.inbound.creation"].verdict == "pass"


@pytest.mark.parametrize(
    "change",
    [
        {"alsoKnownAs": []},
        {"service": [{"id": "#atproto_pds", "type": PDS, "serviceEndpoint": "https://new.test"}]},
        {"service": [], "verificationMethod": []},
    ],
    ids=["no handle", "moved away", "emptied"],
)
def test_what_a_holder_does_to_the_document_only_warns(rig, change):
    @fault({}, on="plc")
    async def holder(call):
        (await call.success()).json.update(change)

    report = rig.run(holder, only="identity")
    assert broken(report) and report.exit_status == 0


def test_a_directory_that_refuses_us_is_no_finding(rig):
    @fault({}, on="plc")
    async def blocked(call):
        return error(403, "Forbidden")

    assert rig.run(blocked, only="identity.did")["identity.did.resolves"].verdict == "error"


def test_moving_in_names_the_option_for_the_directory(rig):
    only = "migration.inbound.content"
    report = rig.run(mode="lifecycle", only=only, plc_url=None, yes=True)
    assert "give --plc-url, even for the public one" in report[only].reason


def test_the_site_may_lose_the_servers_first_request(rig, monkeypatch):
    answer, asked = Site.answer, set()

    async def lossy(site, request):
        if request.path.startswith("/.well-known/") and (url := str(request.url)) not in asked:
            asked.add(url)
            return Response(status=503)
        return await answer(site, request)

    monkeypatch.setattr(Site, "answer", lossy)
    only = ["journeys.app.app-password", "migration.inbound.did-web", "identity.handle.lapsed"]
    report = rig.run(mode="lifecycle", only=only)
    assert len(asked) >= len(only)
    assert {result.id: result.verdict for result in report.results} == dict.fromkeys(only, "pass")
