"""Fixtures for testing an app against a real PDS.

Pytest loads this module on every run, so the machinery is imported only when a test asks for it.
"""

from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from atcontract.testing import ApproveOAuth, Pds, Scenario, User, WaitForBacklinks


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("atcontract_namespace", "The app's NSID prefixes, emptied around each test.")
    parser.addini("atcontract_lexicons", "Folders to publish on the local PDS.", type="paths")
    parser.addini("atcontract_accounts", "How many accounts a test gets.", default="4")
    add = parser.getgroup("atcontract").addoption
    add("--atcontract-url", metavar="URL|local", help="The PDS. Default: a local one.")
    add("--atcontract-env-file", metavar="FILE", help="Settings and accounts. Default: .env")
    add("--atcontract-backlinks", metavar="URL", help="A Constellation server to ask.")
    add("--atcontract-yes", action="store_true", help="Allow new accounts with public DIDs.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "atcontract(accounts): how many accounts this test gets.")


@pytest.fixture(scope="session")
def atcontract_pds(pytestconfig: pytest.Config) -> Iterator["Pds"]:
    """The same as `pds`, for a suite that has its own fixture of that name."""
    from atcontract.testing.config import read_config
    from atcontract.testing.pds import open_pds
    from atcontract.testing.reporting import Redactor, plainly

    with plainly(), ExitStack() as held:
        config = read_config(
            pytestconfig.getini("atcontract_namespace"),
            pytestconfig.rootpath,
            url=pytestconfig.option.atcontract_url,
            env_file=pytestconfig.option.atcontract_env_file,
            backlinks=pytestconfig.option.atcontract_backlinks,
            yes=pytestconfig.option.atcontract_yes,
            lexicons=pytestconfig.getini("atcontract_lexicons"),
        )
        # The first start installs for a minute or more, and has to be able to say so.
        capture = pytestconfig.pluginmanager.getplugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            running = held.enter_context(open_pds(config))
        pytestconfig.pluginmanager.register(Redactor(running.secrets))
        yield running


@pytest.fixture
def atcontract_scenario(
    request: pytest.FixtureRequest, atcontract_pds: "Pds"
) -> Iterator["Scenario"]:
    """Holds the fixtures of one test as attributes, for a suite that uses their names itself."""
    from atcontract.testing.reporting import plainly

    count = request.config.getini("atcontract_accounts")
    if marker := request.node.get_closest_marker("atcontract"):
        count = marker.kwargs.get("accounts", marker.args[0] if marker.args else count)
    if not (str(count).isdecimal() and int(count)):
        pytest.fail(f"the number of accounts must be 1 or more, not {count!r}", pytrace=False)
    with plainly(), atcontract_pds.scenario(int(count)) as scenario:
        yield scenario


@pytest.fixture(scope="session")
def pds(atcontract_pds: "Pds") -> "Pds":
    """The PDS: the reference server on loopback, unless a URL is given."""
    return atcontract_pds


@pytest.fixture
def accounts(atcontract_scenario: "Scenario") -> list["User"]:
    """Signed-in accounts that hold nothing in the app's namespaces."""
    return atcontract_scenario.accounts


@pytest.fixture
def wait_for_backlinks(atcontract_scenario: "Scenario") -> "WaitForBacklinks":
    """Waits until records of the test's accounts link to a subject, and returns them."""
    return atcontract_scenario.wait_for_backlinks


@pytest.fixture
def approve_oauth(atcontract_scenario: "Scenario") -> "ApproveOAuth":
    """Signs in at the app's authorization URL as a test's account, and returns the callback URL."""
    return atcontract_scenario.approve_oauth
