"""The plugin as pytest runs it."""

from tests.live.plugin.wire import hosted

UNUSED = """
import sys

def test_nothing_is_loaded():
    ours = "atcontract", "aiohttp", "pydantic"
    loaded = {name for name in sys.modules if name.startswith(ours)}
    assert loaded == {"atcontract", "atcontract.pytest_plugin"}
"""

COUNTS = """
import pytest

def test_default(accounts, pds):
    assert len({account.did for account in accounts}) == 4

@pytest.mark.atcontract(accounts=6)
def test_more(accounts):
    assert len({account.did for account in accounts}) == 6

class TestOwnFixture:
    @pytest.fixture
    def accounts(self):
        return "the suite's own"

    def test_the_rest_still_works(self, accounts, wait_for_backlinks):
        assert wait_for_backlinks("urn:x", "com.example.bookclub.club", "a", count=0) == []
"""

LEAKS = """
from pathlib import Path

def sign_in(password, token):
    print("signing in with", password)
    raise RuntimeError(f"refused {token}")

def test_leaks(accounts, pds, wait_for_backlinks, atcontract_scenario):
    secrets = [accounts[0].password, accounts[0].access_token]
    Path("secrets").write_text(" ".join(each.get_secret_value() for each in secrets))
    sign_in(*(each.get_secret_value() for each in secrets))
"""

SHARED = """
import pytest
from club_schemas.models.com.example.bookclub.club import Record

@pytest.mark.atcontract(accounts=2)
@pytest.mark.parametrize("number", range(8))
def test_sees_only_its_own(accounts, wait_for_backlinks, number):
    for account in accounts:
        account.create(Record(name=str(number), invited=[accounts[0].did]))
    wait_for_backlinks(accounts[0].did, Record, "invited[]", count=2, timeout=5)
    assert [club.name for club in accounts[1].records(Record).values()] == [str(number)]
"""


def test_a_run_that_does_not_use_it_loads_nothing(run_pytest):
    done = run_pytest(UNUSED, namespace="")
    assert done.returncode == 0, done.stdout


def test_any_number_of_accounts_is_made_and_removed(run_pytest, server, monkeypatch):
    monkeypatch.setenv("ATCONTRACT_ADMIN_PASSWORD", server.stack.admin_password)
    done = run_pytest(COUNTS, "--strict-markers", "-Werror", f"--atcontract-url={server.url}")
    assert "3 passed" in done.stdout, done.stdout
    assert not hosted(server)


def test_bad_set_up_is_one_message(run_pytest, server):
    done = run_pytest(COUNTS, "-x", f"--atcontract-url={server.url}", namespace="")
    assert "atcontract: name the app's namespace" in done.stdout
    assert "config.py" not in done.stdout


def test_failures_show_no_secret(run_pytest, server, tmp_path, monkeypatch):
    monkeypatch.setenv("ATCONTRACT_ADMIN_PASSWORD", server.stack.admin_password)
    done = run_pytest(LEAKS, "-l", "--junitxml=report.xml", f"--atcontract-url={server.url}")
    shown = done.stdout + done.stderr + (tmp_path / "report.xml").read_text()
    assert "RuntimeError: refused [redacted]" in done.stdout
    for secret in [*(tmp_path / "secrets").read_text().split(), server.stack.admin_password]:
        assert secret[-16:] not in shown


def test_xdist_workers_share_the_accounts_of_an_env_file(run_pytest, server, cli, tmp_path):
    lines = cli("accounts", "create", 2, server.url).stdout
    (tmp_path / ".env").write_text(f"OTHER=1\n{lines}", encoding="utf-8-sig", newline="\r\n")
    done = run_pytest(SHARED, "-p", "xdist", "-n", "2")
    assert "8 passed" in done.stdout, done.stdout
    assert len(hosted(server)) == 2
