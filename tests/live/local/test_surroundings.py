"""The real server reaches the site, the sinks and the DNS stub, and nothing else."""

import base64
import secrets
import socket
import sys
from hashlib import sha256

import aiohttp
import dns.asyncquery
import dns.message
import dns.rcode
import pytest
from aiohttp import web

from atcontract.client.hosting import host_and_port, listening, open_site
from atcontract.client.mail import open_mailbox
from atcontract.client.network import AddressPolicy, Network
from atcontract.local.seed import sign_up
from atcontract.protocol.keys import PrivateKey
from atcontract.protocol.repo import build_repo

second_address = pytest.mark.skipif(sys.platform != "linux", reason="needs 127.0.0.2")


@pytest.fixture
async def site(rig):
    options = rig.options()
    async with open_site(options["fixture_url"], options["fixture_listen"]) as opened:
        yield opened


@pytest.fixture
async def signup(rig):
    with rig.under(None):
        yield await sign_up(rig.stack.direct_url, f"{fresh()}.test", None)


@pytest.fixture
def account(signup):
    return signup[0]


@pytest.fixture
async def user(rig, signup):
    headers = {"Authorization": signup[1]}
    async with aiohttp.ClientSession(f"{rig.url}/xrpc/", headers=headers) as http:
        yield http


def fresh():
    return f"n{secrets.token_hex(4)}"


def service(name, endpoint, kind="Example"):
    return [{"id": name, "type": kind, "serviceEndpoint": endpoint}]


async def push_request(rig, site, scope):
    client_id, back = site.url(f"/{fresh()}.json"), site.url("/callback")
    metadata = {
        "client_id": client_id,
        "redirect_uris": [back],
        "scope": scope,
        "grant_types": ["authorization_code"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
        "dpop_bound_access_tokens": True,
    }
    visits = site.publish(client_id, metadata)
    challenge = base64.urlsafe_b64encode(sha256(fresh().encode()).digest()).decode().rstrip("=")
    form = {"client_id": client_id, "redirect_uri": back, "scope": scope, "response_type": "code"}
    form |= {"code_challenge": challenge, "code_challenge_method": "S256"}
    async with aiohttp.request("POST", f"{rig.url}/oauth/par", data=form) as reply:
        assert reply.status == 201, await reply.text()
    return visits


async def test_it_accepts_a_hosted_oauth_client(rig, site):
    [visit] = await push_request(rig, site, "atproto")
    assert (visit.method, visit.url.origin()) == ("GET", site.origin)


async def test_it_resolves_a_hosted_permission_set(rig_with):
    # On a server of its own, since it goes on trusting the first key that it sees.
    rig = rig_with(second_pds=False)
    options, key, nsid = rig.options(), PrivateKey.generate(), "com.example.authNotes"
    permission = {"type": "permission", "resource": "repo", "collection": ["com.example.note"]}
    main = {"type": "permission-set", "permissions": [permission]}
    schema = {"$type": "com.atproto.lexicon.schema", "lexicon": 1, "id": nsid}
    async with open_site(options["fixture_url"], options["fixture_listen"]) as site:
        did = options["lexicon_authority"]
        method = {"id": f"{did}#atproto", "type": "Multikey", "controller": did}
        assert did == site.publish_did(
            "lexicons",
            verificationMethod=[method | {"publicKeyMultibase": key.public_key.multikey}],
            service=service("#atproto_pds", site.url(), "AtprotoPersonalDataServer"),
        )
        proof = build_repo(
            did, {f"{schema['$type']}/{nsid}": schema | {"defs": {"main": main}}}, key
        )
        url = site.url("/xrpc/com.atproto.sync.getRecord")
        visits = site.publish(url, proof, "application/vnd.ipld.car")
        await push_request(rig, site, f"atproto include:{nsid}")
    assert visits[0].url.query["rkey"] == nsid


async def test_it_proxies_to_a_hosted_did_web(site, user):
    name = fresh()
    did = site.publish_did(name, service=service("#echo", site.url(subdomain=name)))
    visits = site.route(
        site.url("/xrpc/com.example.echo", name), lambda visit: web.Response(body=visit.body)
    )
    reply = await user.post(
        "com.example.echo", data=b"hi", headers={"atproto-proxy": f"{did}#echo"}
    )
    assert await reply.read() == b"hi"
    assert visits[0].headers["Authorization"].startswith("Bearer ")


@pytest.mark.parametrize("method", ["https", "dns"])
async def test_it_takes_a_hosted_handle(site, user, account, method):
    name = fresh()
    change = {"handle": site.host(name)}
    assert (await user.post("com.atproto.identity.updateHandle", json=change)).status == 400
    if method == "https":
        site.publish_handle(name, account.did)
    else:
        site.publish_txt(f"_atproto.{site.host(name)}", f"did={account.did}")
    assert (await user.post("com.atproto.identity.updateHandle", json=change)).status == 200


@second_address
@pytest.mark.parametrize(("address", "reached"), [("127.0.0.1", True), ("127.0.0.2", False)])
async def test_a_did_document_cannot_lead_it_outside(site, user, address, reached):
    """127.0.0.2 plays the outside world."""
    arrived = []

    async def mock(request):
        arrived.append(request.path)
        return web.json_response({})

    async with listening(mock, address) as port:
        did = site.publish_did(fresh(), service=service("#mock", f"http://{address}:{port}"))
        reply = await user.get("com.example.ping", headers={"atproto-proxy": f"{did}#mock"})
    assert (reply.ok, bool(arrived)) == (reached, reached)


@second_address
def test_it_listens_on_one_loopback_address(rig):
    stack = rig.stack
    for url in (stack.direct_url, stack.plc_url, stack.other_url, stack.smtp_url):
        # The port is free on a second address only if it was not bound on all of them.
        with socket.socket() as probe:
            probe.bind(("127.0.0.2", host_and_port(url)[1]))


async def test_the_stub_knows_local_handles_only(rig):
    async def ask(name):
        host, port = host_and_port(rig.options()["dns_server"])
        return await dns.asyncquery.udp(dns.message.make_query(name, "TXT"), host, 5, port)

    known = await ask("_atproto.Alice.test")
    assert known.answer[0][0].strings == (f"did={rig.stack.account.did}".encode(),)
    for name in ("_atproto.nobody.test", "_atproto.example.com"):
        assert (await ask(name)).rcode() == dns.rcode.NXDOMAIN


async def test_the_name_server_knows_the_hosted_handles(rig):
    network = Network(dns_server=rig.options()["dns_server"])
    assert await AddressPolicy(network, []).txt_records("_atproto.alice.test") == [
        f"did={rig.stack.account.did}"
    ]


async def test_a_mailed_token_can_be_read_and_used(rig, user, account):
    async with open_mailbox(rig.options()["mailbox"]) as mailbox:
        inbox = await mailbox.watch(account.email)
        await user.post("com.atproto.server.requestEmailConfirmation")
        mail = await inbox.next()
        assert await inbox.next(within=0.01) is None
    confirmation = {"email": account.email, "token": mail.token}
    assert (await user.post("com.atproto.server.confirmEmail", json=confirmation)).status == 200


async def test_a_report_lands_in_the_sink(rig, user, account):
    subject = {"$type": "com.atproto.admin.defs#repoRef", "did": account.did}
    report = {"reasonType": "com.atproto.moderation.defs#reasonOther", "subject": subject}
    reply = await user.post("com.atproto.moderation.createReport", json=report)
    assert (await reply.json())["reportedBy"] == account.did
    assert rig.stack.reports[-1]["subject"] == subject
