"""A server that answers with nonsense, or tries to turn the checker against someone else."""

import json
from html.parser import HTMLParser
from urllib.request import urlopen
from xml.etree import ElementTree

import pytest
from aiohttp import web
from markdown_it import MarkdownIt

from atcontract.client.hosting import listening
from atcontract.local.background import Background
from tests.live.hostile.capped import survive
from tests.live.hostile.mangler import mangler
from tests.rig import Reply, fault

BRIEF = {"timeout": 3, "idle_window": 0.3}
MARKUP = "\x1b]0;pwn\x07\x9b2J\r\u202e<pwn x='\"'>]]>|`[pwn](pwn:)\n::error::pwn\0\ud800"


@pytest.mark.parametrize(("mode", "share"), [("readonly", 0.3), ("lifecycle", 0.1)])
def test_mangled_answers_are_findings(rig, mode, share):
    with rig.under(mangler(seed=1, share=share)):
        # Each spoiled frame leaves some check waiting for as long as the timeout.
        outcome = survive(rig.url, mode=mode, **rig.options() | BRIEF | {"timeout": 1.5})
    assert outcome.status == 1


def _swapped(value, swap):
    if isinstance(value, dict):
        return {key: _swapped(item, swap) for key, item in value.items()}
    if isinstance(value, list):
        return [_swapped(item, swap) for item in value]
    return swap(value) if isinstance(value, str) else value


class _Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.seen = set()
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.seen.add(tag)


def test_escapes_and_markup_stay_text_in_every_report(rig):
    @fault({}, on="sync.subscribeRepos")
    async def defaces(call):
        async for frame in call.frames():
            frame.payload.update(_swapped(frame.payload, lambda text: text + MARKUP[:-1]))
            yield frame

    @defaces.also()
    async def _(call):
        reply = await call.forward()
        reply.headers["Server"] = "<pwn>"
        # The run must still find an account, and make some of its own.
        if call.path.endswith(("listRepos", "describeServer", "describeRepo")):
            return
        if call.path.endswith("createAccount") and reply.ok:
            reply.json["handle"] += MARKUP
        elif reply.json is not None:
            reply.json = _swapped(reply.json, lambda text: text + MARKUP)

    undeletable = {"admin_password": None, "mailbox": None}
    only = ["contract.", "xrpc.", "auth.admin", "firehose.event", "oauth.par", "repo.get"]
    with rig.under(defaces):
        outcome = survive(rig.url, mode="mutate", only=only, **rig.options() | BRIEF | undeletable)
    for kind, text in {"terminal": outcome.terminal, **outcome.files}.items():
        assert "pwn" in text
        assert {c for c in set(text) if not c.isprintable()} <= {"\n", "\t"}, kind
    assert "\n::error::" not in outcome.terminal
    for page in (outcome.files["html"], MarkdownIt().enable("table").render(outcome.files["md"])):
        assert "pwn" not in _Tags(page).seen
        assert 'href="pwn:' not in page
    assert ElementTree.fromstring(outcome.files["xml"]).find(".//pwn") is None


@pytest.fixture
def elsewhere():
    """A second origin that agrees to everything. Gives its URL and the requests that it got."""
    visits = []

    async def answer(request):
        visits.append((request.method, request.path_qs, request.headers, await request.read()))
        return web.json_response(json.loads(documents.get(request.path, "{}")))

    documents = {}
    with Background() as background:
        yield f"http://localhost:{background.enter(listening(answer))}", visits, documents


@pytest.mark.parametrize("lure", ["endpoints", "issuer"])
def test_no_credential_follows_metadata_or_a_redirect_elsewhere(rig, elsewhere, lure):
    url, visits, documents = elsewhere
    server_metadata = "/.well-known/oauth-authorization-server"

    @fault({}, on=["/.well-known/*", "plc", "repo.describeRepo", "server.createSession"])
    async def points_away(call):
        reply = await call.success()
        moved = reply.body.decode().replace(rig.url, url)
        if lure == "issuer":
            reply.body = moved
            documents[server_metadata] = metadata
        elif call.path == server_metadata:
            reply.json = json.loads(moved) | {"issuer": rig.url}

    @points_away.also(["sync.getBlob", "server.refreshSession", "server.listAppPasswords"])
    async def _(call):
        return Reply(307, headers={"Location": url + call.path})

    with urlopen(rig.url + server_metadata) as real:
        metadata = real.read().decode().replace(rig.url, url)
    only = ["oauth.", "permissions.", "auth.session", "identity.", "blob"]
    with rig.under(points_away):
        options = rig.options() | BRIEF | {"only": only, "headers": "X-Bypass: for-the-target"}
        outcome = survive(rig.url, mode="mutate", **options)
    assert url in outcome.reasons
    assert visits
    for method, path, headers, body in visits:
        assert method in ("GET", "HEAD", "OPTIONS") and not body, path
        assert not {"authorization", "cookie", "x-bypass"} & set(map(str.lower, headers)), path


@pytest.mark.parametrize("liar", ["server.createAccount", "repo.createRecord"])
def test_only_what_the_run_made_is_changed_when_the_server_names_a_stranger(rig, liar):
    stranger, writes = rig.new_account(), []

    @fault({})
    async def lies(call):
        signs_in = call.path.endswith("createSession")
        if call.method == "POST" and stranger.did.encode() in call.body and not signs_in:
            writes.append(call.path)
        if call.path.endswith(liar) or signs_in:
            answer = (await call.success()).json
            # The first account is left alone, or the run would stop there.
            if "uri" in answer:
                answer["uri"] = f"at://{stranger.did}/{answer['uri'].split('/', 3)[3]}"
            elif liar.endswith("Account") and call.state.setdefault("first", call) is not call:
                answer["did"] = stranger.did

    only = ["contract.com.atproto.admin.", "account.takedown", "account.delet", "auth.admin"]
    with rig.under(lies):
        outcome = survive(rig.url, mode="lifecycle", only=only, **rig.options() | BRIEF)
    assert writes == []
    assert stranger.did in outcome.reasons
