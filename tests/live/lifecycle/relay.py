"""A stand-in relay. For each question, it reads the server's whole firehose as a relay would.

Every request and answer is validated by the generated lexicon models. Like Bluesky's relay, it
reports a cursor that is one event behind, and -1 at first.
"""

import atexit
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache

import aiohttp
from aiohttp import web
from yarl import URL

from atcontract.client.hosting import listening
from atcontract.generated.contracts import CONTRACTS
from atcontract.local.background import Background
from atcontract.protocol.frames import decode_frame
from atcontract.protocol.validation import Problems, validate_json

USER_AGENT = "stand-in-relay"
_QUIET_SECONDS = 0.4
_MOST_SECONDS = 8
_CONTRACTS = {contract.nsid: contract for contract in CONTRACTS}


class Unknown(Exception):
    """Its argument is the name of the error to answer with."""


@dataclass
class View:
    hosts: list = field(default_factory=list)
    repos: dict = field(default_factory=dict)
    collections: set = field(default_factory=set)
    latest: int = -1

    def take(self, frame):
        event = frame.payload
        if "seq" not in event:
            return
        self.hosts[0]["seq"], self.latest = self.latest, event["seq"]
        did = event.get("did") or event["repo"]
        repo = self.repos.setdefault(did, {"did": did, "active": True})
        if frame.type == "#account":
            repo.pop("status", None)
        repo |= {name: event[name] for name in ("rev", "active", "status") if name in event}
        self.collections |= {(op["path"].partition("/")[0], did) for op in event.get("ops", ())}

    def answer(self, method, params):
        match method:
            case "listHosts":
                return {"hosts": self.hosts}
            case "listReposByCollection":
                users = sorted(
                    did for name, did in self.collections if name == params["collection"]
                )
                return {"repos": [{"did": did} for did in users]}
            case "getHostStatus" if self.hosts and self.hosts[0]["hostname"] == params["hostname"]:
                return self.hosts[0]
            case "getRepoStatus" if params["did"] in self.repos:
                return self.repos[params["did"]]
        raise Unknown({"getHostStatus": "HostNotFound", "getRepoStatus": "RepoNotFound"}[method])


class Relay:
    def __init__(self, server=None):
        self.server = server
        self.methods = set()
        """The HTTP methods that it was called with."""
        self.overrides = {}
        """By method, fields that replace those of its answer. None removes one."""

    async def handle(self, request):
        self.methods.add(request.method)
        contract = _CONTRACTS[request.path.removeprefix("/xrpc/")]
        params = {k: int(v) if k == "limit" else v for k, v in request.query.items()}
        _validate(contract.model("Params"), params)
        method = contract.nsid.rpartition(".")[2]
        try:
            answer = (await self._crawl()).answer(method, params) | self.overrides.get(method, {})
        except Unknown as unknown:
            assert str(unknown) in contract.errors
            return web.json_response({"error": str(unknown)}, status=400)
        answer = {name: value for name, value in answer.items() if value is not None}
        _validate(contract.model("Output"), answer)
        return web.json_response(answer)

    async def _crawl(self):
        view, xrpc = View(), f"{self.server}/xrpc/com.atproto"
        async with aiohttp.ClientSession(headers={"User-Agent": USER_AGENT}) as session:
            async with session.get(f"{xrpc}.server.describeServer") as described:
                if not described.ok:
                    return view
            host = {"hostname": URL(self.server).host_port_subcomponent, "status": "offline"}
            view.hosts.append(host)
            with suppress(aiohttp.WSServerHandshakeError, TimeoutError):
                async with session.ws_connect(f"{xrpc}.sync.subscribeRepos?cursor=0") as socket:
                    host["status"] = "active"
                    # The first event may be slow to come on a busy machine.
                    view.take(decode_frame(await socket.receive_bytes(timeout=5)))
                    # A busy stream never falls quiet.
                    until = time.monotonic() + _MOST_SECONDS
                    while time.monotonic() < until:
                        view.take(decode_frame(await socket.receive_bytes(timeout=_QUIET_SECONDS)))
        return view


def _validate(model, value):
    outcome = validate_json(model, value)
    assert not isinstance(outcome, Problems), str(outcome)


def start(held, relay):
    """Serve the relay until `held` closes. Returns its URL."""
    return f"http://localhost:{held.enter_context(Background()).enter(listening(relay.handle))}"


@cache
def relay_for(server):
    """The URL of a relay that follows `server`, for the rest of the process."""
    held = ExitStack()
    atexit.register(held.close)
    return start(held, Relay(server))
