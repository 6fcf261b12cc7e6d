"""Whole runs of the OAuth and permission checks: safe, discreet, and fair to other servers."""

import dataclasses
import json
import secrets

import pytest
from yarl import URL

import atcontract
from tests.faults.permissions import a_token_in_hand
from tests.live.oauth.wire import PAR, TOKEN, refusal, uses_oauth
from tests.rig import Reply, fault
from tests.rig.outcome import broken
from tests.rig.wire import collections, records

ALL = {"mode": "mutate", "only": ["oauth.", "permissions."], "skip": ["oauth.metadata."]}


@pytest.fixture(scope="module")
def usual(rig):
    """What the reference itself breaks."""
    return broken(rig.run(**ALL))


def everything_in(rig, did):
    url = rig.stack.direct_url
    return {name: records(url, did, name) for name in collections(url, did)}


def test_a_supplied_account_is_left_as_it_was(rig, usual, tmp_path):
    account = rig.new_account()
    before, issued, revoked, passwords = everything_in(rig, account.did), set(), set(), []

    @fault({}, on=TOKEN)
    async def watching(call):
        reply = await call.success()
        issued.discard(call.form.get("refresh_token"))
        issued.add(reply.json.get("refresh_token") or reply.json["access_token"])

    @watching.also("/oauth/revoke")
    async def _(call):
        revoked.add(call.form["token"])

    @watching.also("/@atproto/*/sign-in")
    async def _(call):
        passwords.append(call.json["password"])

    supplied = {"identifier": account.handle, "password": account.password, "admin_password": None}
    supplied["disposable_account"] = True
    with rig.under(watching):
        report = atcontract.check(rig.url, state_dir=tmp_path, **rig.options() | ALL | supplied)
        assert everything_in(rig, account.did) == before
    assert broken(report) <= usual
    assert report["permissions.repo.actions"].verdict == "pass"
    assert issued and issued <= revoked
    assert set(passwords) == {account.password}


def test_no_secret_is_reported(rig):
    seen = set()

    @fault({})
    async def spoils_what_carries_secrets(call):
        reply = await call.forward()
        form = call.form if call.path == TOKEN else {}
        answer = reply.json if isinstance(reply.json, dict) else {}
        location = URL(reply.headers.get("Location", ""))
        seen.update(form.get(name) for name in ("code", "code_verifier", "client_assertion"))
        seen.update(answer.get(name) for name in ("access_token", "refresh_token", "token"))
        seen.update([call.headers.get("DPoP"), location.query.get("code")])
        seen.update(each.partition("=")[2] for each in call.headers.get("Cookie", "").split("; "))
        if call.path.endswith("/sign-in"):
            seen.add(call.json["password"])
        reply.headers.popall("Cache-Control", None)
        if location.query:
            reply.headers["Location"] = str(location.update_query(iss="https://wrong.example"))
        if reply.status in (401, 403) and uses_oauth(call) and b"nonce" not in reply.body:
            reply.status = 200

    report = rig.run(spoils_what_carries_secrets, **ALL)
    assert {("oauth.grant.code-flow", "iss"), ("oauth.token.refresh", "no-store")} <= broken(report)
    shown = json.dumps(dataclasses.asdict(report), default=str)
    assert len(seen) > 100
    assert not [secret for secret in seen if secret and secret in shown]


@fault({}, on=PAR)
async def no_localhost_clients(call):
    return refusal("invalid_client") if call.form["client_id"].startswith("http:") else None


@fault({}, on=PAR)
async def no_granular_scopes(call):
    scopes = call.form["scope"].split()
    known = [scope for scope in scopes if scope.startswith(("atproto", "transition:"))]
    call.form["scope"] = " ".join(known)


@fault({}, on=PAR)
async def no_transitional_scopes(call):
    return refusal("invalid_scope") if "transition:" in call.form["scope"] else None


@fault({}, on=[PAR, TOKEN, "server.getSession"])
async def occasional_rate_limits(call):
    call.state["calls"] = call.state.get("calls", 0) + 1
    return Reply(429, headers={"Retry-After": "0"}) if call.state["calls"] % 9 == 0 else None


@pytest.mark.parametrize(
    "variation",
    [no_localhost_clients, no_granular_scopes, no_transitional_scopes, occasional_rate_limits],
    ids=lambda variation: variation.name,
)
def test_a_legal_variation_raises_no_alarm(rig, usual, variation):
    report = rig.run(variation, **ALL)
    assert broken(report) - usual == set()
    assert report["oauth.token.refresh"].verdict == "pass"


def test_one_failed_fetch_of_a_client_is_no_finding(rig, usual):
    @fault({}, on=PAR)
    async def loses_its_first_fetch(call):
        if call.form["client_id"].startswith("https:") and not call.state:
            call.state["lost"] = True
            return refusal("invalid_client_metadata")

    report = rig.run(loses_its_first_fetch, mode="mutate", only="oauth.client.metadata")
    assert broken(report) <= usual
    assert "skip" not in {result.verdict for result in report.results}


@pytest.mark.parametrize(
    "junk", [[], {"request_uri": 1, "access_token": [], "scope": {}, "url": 7}]
)
@pytest.mark.parametrize("place", [PAR, TOKEN, "/@atproto/*", "server.getSession"])
def test_garbage_is_never_an_error(rig, place, junk):
    @fault({}, on=place)
    async def garbles(call):
        (await call.success()).json = junk

    assert broken(rig.run(garbles, **ALL))


def test_a_token_is_held_to_the_scopes_given(rig):
    def run(scopes, mode="mutate"):
        options = a_token_in_hand(rig) | {"token_scopes": scopes}
        report = rig.run(mode=mode, only=["permissions.supplied-token"], **options)
        assert options["token"] not in repr(dataclasses.asdict(report))
        return {each.id: each.held for each in report["permissions.supplied-token"].expectations}

    assert run("atproto") == {"allowed": None, "refused": False, "email": False}
    honest = run("atproto transition:generic transition:email", "readonly")
    assert honest["allowed"] and honest["email"]
    assert run("atproto repo:* blob:image/* account:email")["refused"] is False


def test_a_dead_token_is_no_fault_of_the_server(rig):
    options = {"token": secrets.token_hex(), "token_scopes": "atproto"}
    result = rig.run(only=["permissions.supplied-token"], **options)["permissions.supplied-token"]
    assert result.verdict == "skip"
    assert "live bearer token" in result.reason
