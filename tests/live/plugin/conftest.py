import os
import subprocess
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import web
from click.testing import CliRunner

from atcontract.cli import main
from atcontract.client.hosting import listening
from atcontract.codegen.compile.generate import generate
from atcontract.local.background import Background
from atcontract.testing.config import read_config
from atcontract.testing.pds import open_pds
from tests.live.runner.conftest import on_the_internet  # noqa: F401

EXAMPLE = Path(__file__).parents[3] / "examples" / "bookclub"
NAMESPACE = "com.example.bookclub"


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("ATCONTRACT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ATCONTRACT_STATE_DIR", str(tmp_path / "state"))


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """The example app's generated record classes."""
    folder = tmp_path_factory.mktemp("generated")
    generate(EXAMPLE / "lexicons", folder / "club_schemas")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        classes = {
            name.title(): import_module(f"club_schemas.models.{NAMESPACE}.{name}").Record
            for name in ("club", "membership", "reading")
        }
    return SimpleNamespace(folder=folder, **classes)


@pytest.fixture
def server(rig, monkeypatch):
    """The rig, cleared of accounts afterwards."""
    monkeypatch.setenv("ATCONTRACT_PLC_URL", rig.stack.plc_url)
    with rig.under(None):
        yield rig


@pytest.fixture
def connect(server, tmp_path, monkeypatch):
    """`connect(namespace, fault=, **options)` gives what the `pds` fixture would."""
    monkeypatch.setenv("ATCONTRACT_ADMIN_PASSWORD", server.stack.admin_password)
    with ExitStack() as held:

        def connect(namespace=NAMESPACE, fault=None, **options):
            held.enter_context(server.under(fault))
            config = read_config(namespace, tmp_path, **{"url": server.url} | options)
            return held.enter_context(open_pds(config))

        yield connect


@pytest.fixture
def supply(server, monkeypatch):
    """Supplies an account that holds records under com.example.seed, as a person's might."""

    def supply(name="ME"):
        account = server.new_account()
        monkeypatch.setenv(f"ATCONTRACT_ACCOUNT_{name}_SERVER", server.url)
        monkeypatch.setenv(f"ATCONTRACT_ACCOUNT_{name}_IDENTIFIER", account.handle)
        monkeypatch.setenv(f"ATCONTRACT_ACCOUNT_{name}_PASSWORD", account.password)
        return account

    return supply


@pytest.fixture
def run_pytest(tmp_path, models):
    """Runs one test module in a project of its own, with no other plugin."""

    def run(source, *arguments, namespace=NAMESPACE):
        (tmp_path / "test_app.py").write_text(source)
        (tmp_path / "pytest.ini").write_text(f"[pytest]\natcontract_namespace = {namespace}\n")
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(models.folder)}
        command = [sys.executable, "-m", "pytest", "-p", "atcontract", *arguments]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
        return subprocess.run(
            command, cwd=tmp_path, env=inherited | env, capture_output=True, text=True
        )

    return run


@pytest.fixture
def cli():
    return lambda *arguments: CliRunner().invoke(main, [str(each) for each in arguments])


@pytest.fixture
def constellation():
    """Answers getBacklinks as Constellation's source does, but in pages of two.

    `links(query)` gives AT URIs, oldest first, and None where a link was deleted.
    """
    mock = SimpleNamespace(links=lambda query: [], requests=[])

    async def answer(request):
        mock.requests.append(request)
        if request.path != "/xrpc/blue.microcosm.links.getBacklinks":
            return web.Response(status=404)
        if ":" not in request.query["source"] or int(request.query["limit"]) > 1000:
            return web.Response(status=400)
        links = mock.links(request.query)
        until = int(request.query["cursor"], 16) if "cursor" in request.query else len(links)
        start = max(until - 2, 0)
        records = [
            dict(zip(("did", "collection", "rkey"), uri.split("/")[2:], strict=True))
            for uri in reversed(links[start:until])
            if uri
        ]
        cursor = f"{start:02x}" if start else None
        total = sum(map(bool, links))
        return web.json_response({"total": total, "records": records, "cursor": cursor})

    with Background() as background:
        mock.url = f"http://127.0.0.1:{background.enter(listening(answer))}"
        yield mock
