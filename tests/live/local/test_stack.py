"""Starting, configuring and stopping the stack."""

import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time

import aiohttp
import pytest
from dotenv import dotenv_values

from atcontract.local import LocalStack
from atcontract.local.stack import reserved_port
from atcontract.protocol.errors import InputError
from atcontract.protocol.mst_node import layer_of
from atcontract.protocol.repo import verify_repo


async def test_the_seeded_repository_has_depth_and_blobs(rig):
    did = {"did": rig.stack.account.did}
    async with aiohttp.ClientSession(f"{rig.url}/xrpc/") as http:
        export = await (await http.get("com.atproto.sync.getRepo", params=did)).read()
        blobs = await (await http.get("com.atproto.sync.listBlobs", params=did)).json()
    assert max(map(layer_of, verify_repo(export).tree.records)) >= 3
    assert len(blobs["cids"]) == 2


async def test_options_reach_the_server():
    settings = {"PDS_BLOB_UPLOAD_LIMIT": "1234", "PDS_SERVICE_HANDLE_DOMAINS": ".other.test"}
    with LocalStack(invites=True, appview=True, rate_limits=True, settings=settings) as stack:
        async with aiohttp.ClientSession(f"{stack.url}/xrpc/") as http:
            described = await http.get("com.atproto.server.describeServer")
            description = await described.json()
            signup = {"handle": "bob.other.test", "email": "bob@example.test", "password": "secret"}
            signup["inviteCode"] = stack.options()["invite_code"]
            bob = await (await http.post("com.atproto.server.createAccount", json=signup)).json()
            http.headers["Authorization"] = f"Bearer {bob['accessJwt']}"
            proxied = await http.get("app.bsky.example.unknown")
    assert (description["inviteCodeRequired"], description["blobUploadLimit"]) == (True, 1234)
    assert "RateLimit-Limit" in described.headers
    assert proxied.status == 501
    assert not stack.folder.exists()


@pytest.mark.parametrize("option", ["plc_port", "smtp_port"])
def test_a_port_in_use_is_named(option, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=str(port)), LocalStack(**{option: port}):
            pass
    assert not list(tmp_path.iterdir())


def test_a_reserved_port_goes_to_nobody_else(monkeypatch):
    with reserved_port() as first:
        randbelow, draws = secrets.randbelow, [first - 20_000]
        monkeypatch.setattr(secrets, "randbelow", lambda n: draws.pop() if draws else randbelow(n))
        with reserved_port() as second:
            assert (draws, second == first) == ([], False)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=lambda stop: stop.name)
def test_serve_prints_its_variables_and_leaves_nothing_behind(stop, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with reserved_port() as port:
        command = [sys.executable, "-m", "atcontract", "serve", "--plc-port", str(port)]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as serve:
            try:
                assert any(line.startswith("Ready") for line in serve.stderr)
                assert list(tmp_path.iterdir())
                serve.send_signal(stop)
                variables = dotenv_values(stream=serve.stdout)
            except BaseException:
                serve.kill()
                raise
        assert serve.returncode == (0 if stop == signal.SIGINT else -stop)
        assert variables["ATCONTRACT_PLC_URL"] == f"http://localhost:{port}"
        assert variables["ATCONTRACT_LOCAL"] == "true"
        while is_listening(port):  # Left alone, the server ends in its own time.
            time.sleep(0.02)
    assert not list(tmp_path.iterdir())


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
