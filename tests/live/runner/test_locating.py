"""Targets as people type them, and servers that cannot be checked."""

import socket
import ssl
import time

import pytest
import trustme
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

import atcontract
from atcontract import InputError
from atcontract.target.address import server_origin
from tests.rig import Reply, fault

QUICK = {"only": ["discovery.server.health"]}


@pytest.mark.parametrize(
    ("typed", "origin"),
    [
        ("pds.example.com", "https://pds.example.com"),
        (" HTTPS://PDS.Example.com:443/ ", "https://pds.example.com"),
        ("pds.example.com/xrpc/com.atproto.sync.listRepos?limit=1", "https://pds.example.com"),
        ("wss://pds.example.com/xrpc/com.atproto.sync.subscribeRepos", "https://pds.example.com"),
        ("<http://pds:3000>", "http://pds:3000"),
        ("localhost:2583", "http://localhost:2583"),
        ("[::1]:2583", "http://[::1]:2583"),
    ],
)
def test_addresses_as_typed(typed, origin):
    assert server_origin(typed) == origin


@settings(derandomize=True, max_examples=300)
@given(st.text("htps:/@[]. %#?x1é\0", max_size=20))
def test_any_text_is_an_origin_or_a_clear_error(typed):
    try:
        origin = server_origin(typed)
    except InputError:
        return
    assert server_origin(origin) == origin


@pytest.mark.parametrize("form", ["{did}", "@{handle}", "at://{did}/app.bsky.feed.post"])
def test_an_account_names_its_server(rig, form):
    account = rig.stack.account
    report = rig.run(
        target=form.format(did=account.did, handle=account.handle), local=None, **QUICK
    )
    assert report.target == rig.url


def test_other_addresses_as_typed(rig):
    directory = rig.options()["plc_url"].removeprefix("http://") + "/"
    report = rig.run(only="identity.did.resolves", plc_url=directory)
    assert report.counts == {"pass": 1}


@pytest.mark.parametrize("option", ["plc_url", "upstream", "proxy"])
def test_a_broken_address_names_its_option(rig, option):
    with pytest.raises(InputError, match=f"--{option.replace('_', '-')}"):
        rig.run(**{option: "http://[x"}, **QUICK)


def test_a_dead_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"nothing accepts connections.*--wait"):
            atcontract.check(f"127.0.0.1:{bound.getsockname()[1]}")


async def home_page(request):
    return web.Response(text="<html>Welcome</html>", content_type="text/html")


async def bare_pds(request):
    return web.json_response({"did": "did:web:localhost", "availableUserDomains": []})


def test_a_web_server_that_is_no_pds(web_server):
    with pytest.raises(InputError, match=r"does not look like a PDS.*text/html"):
        atcontract.check(f"localhost:{web_server(home_page)}")


def test_tls_and_a_private_authority(web_server, tmp_path, on_the_internet):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(ca_file := tmp_path / "ca.pem")
    secure, plain = web_server(bare_pds, tls), web_server(bare_pds)
    with pytest.raises(InputError, match=r"certificate is not valid.*--ca-file"):
        atcontract.check(f"https://localhost:{secure}")
    with pytest.raises(InputError, match=r"TLS handshake failed.*http://"):
        atcontract.check(f"https://localhost:{plain}")
    for url, verdict in [(f"https://localhost:{secure}", "pass"), (f"localhost:{plain}", "warn")]:
        report = atcontract.check(url, ca_file=ca_file, only="deployment.tls.https")
        assert report.counts == {verdict: 1}


def test_wait_outlasts_a_server_that_is_starting(rig):
    @fault({})
    async def starting(call):
        ready_at = call.state.setdefault("ready_at", time.monotonic() + seconds)
        return Reply(502, body=b"Bad Gateway") if time.monotonic() < ready_at else None

    seconds = 3600
    with pytest.raises(InputError, match="502"):
        rig.run(starting, **QUICK)
    seconds = 2
    assert rig.run(starting, wait=60, **QUICK).counts == {"pass": 1}


def test_a_proxy_carries_the_requests(web_server):
    async def proxy(request):
        hosts.add(request.url.host)
        return await bare_pds(request)

    hosts = set()
    report = atcontract.check(
        "http://pds.localhost", proxy=f"127.0.0.1:{web_server(proxy)}", **QUICK
    )
    assert (report.counts, hosts) == ({"pass": 1}, {"pds.localhost"})


def test_a_selection_that_matches_nothing(rig):
    with pytest.raises(InputError, match=r"did you mean discovery\.server\.health"):
        rig.run(only=["discovery.server.helth"])


def test_a_requirement_selects_the_checks_that_cite_it(rig):
    assert [result.id for result in rig.run(only=["oauth-19"]).results] == [
        "oauth.metadata.resource"
    ]


def test_a_selection_that_can_judge_nothing(rig):
    with pytest.raises(InputError, match=r"nothing can be judged.*--mode mutate"):
        rig.run(only=["repo.commit.rev-monotonic"])


def test_wait_tries_a_bare_name_as_a_handle_at_once(rig, web_server):
    """Were the name polled as a server first, this would outlast its time limit."""
    account = rig.stack.account
    route = f"{account.handle}:443=127.0.0.1:{web_server(home_page)}"
    report = rig.run(target=account.handle, local=None, wait=3600, connect_to=route, **QUICK)
    assert report.target == rig.url
