"""Each mistake in DNS, TLS or routing is named, with its remedy."""

import json
from urllib.request import urlopen

import pytest

from tests.live.auth.deployment import HANDLE, HOST, deployed
from tests.rig.outcome import broken

RESOLVES = "identity.handle.resolves"
WELL_KNOWN, TXT = (HANDLE, "/.well-known/atproto-did"), (f"_atproto.{HANDLE}", "TXT")


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with deployed(tmp_path_factory.mktemp("tls")) as deployment:
        yield deployment


@pytest.fixture
def site(running):
    running.reset()
    return running


def remedy(result, expectation):
    assert result.verdict == ("fail" if result[expectation].level == "must" else "warn")
    return result[expectation].findings[0].note


def test_a_sound_deployment_breaks_nothing(site):
    report = site.check("identity")
    assert broken(report) == set()
    assert report[RESOLVES]["confirmed"].held
    assert report["identity.document.service"]["this-server"].held
    assert report.exit_status == 0


def test_the_handle_can_be_the_target(site):
    assert site.check(RESOLVES, target=f"@{HANDLE}")[RESOLVES].verdict == "pass"


def test_no_wildcard_certificate(site):
    site.certify(HOST)
    note = remedy(site.check(RESOLVES)[RESOLVES], "confirmed")
    assert f"certificate that covers *.{HOST}" in note


def test_no_wildcard_address(site):
    site.routed.remove(HANDLE)
    note = remedy(site.check(RESOLVES)[RESOLVES], "confirmed")
    assert f"DNS address record for *.{HOST}" in note
    assert f'_atproto.{HANDLE} with the value "did={site.did}"' in note


@pytest.mark.parametrize("status", [404, 200])
def test_the_reverse_proxy_answers_the_path_itself(site, status):
    site.pages[WELL_KNOWN] = {"status": status, "text": "<html>", "content_type": "text/html"}
    note = remedy(site.check(RESOLVES)[RESOLVES], "confirmed")
    assert f"route /.well-known/atproto-did on *.{HOST} to the PDS" in note


@pytest.mark.parametrize("web", ["no certificate", "no address", "a page for every path"])
def test_a_txt_record_alone_will_do(site, web):
    site.records[TXT] = ['"v=spf1 -all"', f'"did=" "{site.did}"']
    if web == "no certificate":
        site.certify(HOST)
    elif web == "no address":
        site.routed.remove(HANDLE)
    else:
        site.pages[WELL_KNOWN] = {"text": "<html>", "content_type": "text/html"}
    assert site.check(RESOLVES)[RESOLVES].verdict == "pass"


def test_a_txt_record_without_its_prefix(site):
    site.routed.remove(HANDLE)
    site.records[TXT] = [f'"{site.did}"']
    assert "correct the TXT record" in remedy(site.check(RESOLVES)[RESOLVES], "confirmed")


def test_a_txt_record_left_from_an_earlier_account(site):
    site.records[TXT] = [f'"did={site.did}"', '"did=did:web:earlier.example.com"']
    result = site.check(RESOLVES)[RESOLVES]
    assert result.verdict == "warn"
    assert "keep only the TXT record" in result["one-record"].findings[0].note


def test_a_redirect_is_followed_but_not_for_ever(site):
    site.pages[WELL_KNOWN] = {"status": 302, "headers": {"Location": f"https://{HOST}/did"}}
    site.pages[HOST, "/did"] = {"text": site.did}
    assert site.check(RESOLVES)[RESOLVES].verdict == "pass"
    site.pages[HOST, "/did"] = site.pages[WELL_KNOWN]
    assert site.check(RESOLVES)[RESOLVES].verdict == "fail"


def serve_json(site, host, path, value):
    site.pages[host, path] = {"text": json.dumps(value), "content_type": "application/json"}


def test_a_strangers_lapsed_domain_only_warns(site):
    description = {"did": site.did, "handle": "lapsed.example.edu"}
    serve_json(site, HOST, "/xrpc/com.atproto.repo.describeRepo", description)
    result = site.check(RESOLVES)[RESOLVES]
    assert result.verdict == "warn"
    assert "DNS address record for lapsed.example.edu" in result["own-domain"].findings[0].note


def test_a_did_web_and_what_it_lacks(site):
    did, check = f"did:web:{HANDLE}", "identity.did.resolves"
    serve_json(site, HOST, "/xrpc/com.atproto.sync.listRepos", {"repos": [{"did": did}]})
    assert f"https://{HANDLE}/.well-known/did.json" in remedy(site.check(check)[check], "found")
    with urlopen(f"{site.stack.plc_url}/{site.did}") as published:
        serve_json(site, HANDLE, "/.well-known/did.json", json.load(published) | {"id": did})
    assert site.check(check)[check].verdict == "pass"
    site.certify(HOST)
    assert "certificate" in remedy(site.check(check)[check], "found")


@pytest.mark.parametrize("leads_here", [False, True], ids=["a wrong name", "a second name"])
def test_a_hostname_setting_that_differs_from_the_address(site, leads_here):
    """The server calls itself HOST in every DID document, and is checked under another name."""
    check, address = "identity.document.service", f"www.{HOST}"
    site.routed = [address, HOST] if leads_here else [address]
    result = site.check(check, target=f"https://{address}")[check]
    if leads_here:
        assert result.verdict == "pass"
    else:
        assert "hostname setting" in remedy(result, "this-server")


def test_a_lapsed_domain_only_warns_though_the_account_was_named(site):
    description = {"did": site.did, "handle": "lapsed.example.edu"}
    serve_json(site, HOST, "/xrpc/com.atproto.repo.describeRepo", description)
    assert site.check(RESOLVES, target=site.did)[RESOLVES].verdict == "warn"


def test_a_lapsed_handle_behind_an_entryway_only_warns(site):
    site.routed.remove(HANDLE)
    metadata = {"resource": f"https://{HOST}", "authorization_servers": ["https://example.edu"]}
    serve_json(site, HOST, "/.well-known/oauth-protected-resource", metadata)
    assert site.check(RESOLVES)[RESOLVES].verdict == "warn"
