"""`accounts create` and `probe lag`."""

import asyncio
import json
import math
import signal
import stat
import subprocess
import sys
import time

import pytest

from atcontract.lag import Lags
from atcontract.options import read_env_file
from atcontract.testing.logins import read_logins
from tests.live.plugin.wire import call, collections, hosted
from tests.rig import error, fault

ATCONTRACT = [sys.executable, "-m", "atcontract"]
QUICK = ("--count", 4, "--interval", 0, "--json")


def sessions(server, text, tmp_path):
    (tmp_path / "read.env").write_text(text)
    return [
        call(
            server,
            "server.createSession",
            {"identifier": each.identifier, "password": each.password},
        )
        for each in read_logins(read_env_file(tmp_path / "read.env"), server.url)
    ]


def test_accounts_get_app_passwords_and_plus_addresses(server, tmp_path):
    env_file = tmp_path / ".env"
    command = [*ATCONTRACT, "accounts", "create", "2", server.url, "--email", "me@example.com"]
    with env_file.open("w") as output:
        done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True, check=True)
    assert stat.S_IMODE(env_file.stat().st_mode) == 0o600
    signed_in = sessions(server, env_file.read_text(), tmp_path)
    assert {session["did"] for session in signed_in} == hosted(server)
    assert len({s["email"] for s in signed_in if s["email"].startswith("me+")}) == 2
    kept = [json.loads(path.read_text()) for path in tmp_path.glob("state/kept/accounts/*.json")]
    assert len(kept) == 2
    assert not any(each["password"] in env_file.read_text() + done.stderr for each in kept)


def test_stopping_midway_loses_no_credentials(server, cli, tmp_path):
    @fault({}, on="server.createAccount")
    async def tires(call):
        call.state["made"] = call.state.get("made", 0) + 1
        return error(400, "InvalidInviteCode") if call.state["made"] == 3 else None

    @tires.also("server.createAppPassword")
    async def _(call):
        return error(500, "InternalServerError") if call.state["made"] == 2 else None

    with server.under(tires):
        result = cli("accounts", "create", 4, server.url)
        assert result.exit_code == 2
        assert "stopped after 2 of 4" in result.stderr
        assert "main password" in result.stderr
        dids = {session["did"] for session in sessions(server, result.stdout, tmp_path)}
        assert len(dids) == 2
        assert dids == hosted(server)


def test_a_signal_loses_no_credentials(server, tmp_path):
    @fault({}, on="server.createAccount")
    async def signals_before_the_second_answer(call):
        reply = await call.forward()
        made.append(call.json["handle"])
        if len(made) == 2:
            create.send_signal(signal.SIGTERM)
        return reply

    made, command = [], [*ATCONTRACT, "accounts", "create", "50", server.url]
    with server.under(signals_before_the_second_answer):
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as create:
            printed = create.communicate()[0].decode()
        assert sessions(server, printed, tmp_path)[0]["handle"] in made
    kept = [json.loads(path.read_text()) for path in tmp_path.glob("state/kept/accounts/*.json")]
    assert len(made) == 2
    assert set(made) == {each["handle"] for each in kept}


def test_plain_cleanup_spares_the_accounts(server, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("ATCONTRACT_ADMIN_PASSWORD", server.stack.admin_password)
    subprocess.run([*ATCONTRACT, "accounts", "create", "1", server.url], capture_output=True)
    cli("cleanup", server.url)
    assert len(hosted(server)) == 1
    cli("cleanup", server.url, "--state-dir", tmp_path / "state" / "kept")
    assert not hosted(server)


@pytest.mark.usefixtures("on_the_internet")
@pytest.mark.parametrize("command", [("accounts", "create", 1), ("probe", "lag")])
def test_public_dids_need_agreement(command, server, cli):
    result = cli(*command, server.url)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "--yes" in result.stderr
    assert not hosted(server)


def test_percentiles_count_the_writes_that_never_showed():
    lags = Lags("relay", [*map(float, range(9, 0, -1)), math.inf])
    assert [lags.percentile(percent) for percent in (50, 90, 99)] == [5, 9, None]
    assert lags.missing == 1


def test_lag_is_measured_in_each_place(server, cli, constellation, monkeypatch):
    @fault({}, on="sync.subscribeRepos")
    async def lags(call):
        async for frame in call.frames():
            await asyncio.sleep(0.1)
            yield frame

    def links(asked):
        collection, _, path = asked["source"].partition(":")
        listed = call(server, "repo.listRecords", repo=asked["did"], collection=collection)
        return [r["uri"] for r in listed["records"] if r["value"][path] == asked["subject"]]

    constellation.links = links
    monkeypatch.setenv("ATCONTRACT_ADMIN_PASSWORD", server.stack.admin_password)
    others = "--relay", server.stack.direct_url, "--backlinks", constellation.url
    with server.under(lags):
        result = cli("probe", "lag", server.url, *QUICK, *others)
        assert not hosted(server)
    assert result.exit_code == 0, result.output
    rows = json.loads(result.stdout)["lag_ms"]
    assert list(rows) == ["response", "firehose", "relay", "backlinks"]
    assert {(row["writes"], row["missing"]) for row in rows.values()} == {(4, 0)}
    assert rows["firehose"]["p50"] >= 100


@pytest.fixture
def mine(server, monkeypatch):
    account = server.new_account()
    monkeypatch.setenv("ATCONTRACT_IDENTIFIER", account.handle)
    monkeypatch.setenv("ATCONTRACT_PASSWORD", account.password)
    return account


def test_lost_writes_fail_and_are_removed(server, cli, mine):
    before = collections(server, mine.did)
    elsewhere = "--relay", server.stack.other_url
    result = cli("probe", "lag", server.url, *QUICK, *elsewhere, "--timeout", 5)
    assert result.exit_code == 1, result.output
    relay = json.loads(result.stdout)["lag_ms"]["relay"]
    assert (relay["missing"], relay["p50"]) == (4, None)
    assert collections(server, mine.did) == before


def test_a_probe_that_is_stopped_cleans_up(server, mine):
    before = collections(server, mine.did)
    command = [*ATCONTRACT, "probe", "lag", server.url, "--count", "1000", "--interval", "0.01"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as probe:
        while probe.poll() is None and collections(server, mine.did) == before:
            time.sleep(0.05)
        probe.send_signal(signal.SIGTERM)
        assert probe.communicate()[1].strip() == b"Aborted!"
    assert collections(server, mine.did) == before
