import asyncio
import tempfile
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from atcontract.client.network import AddressPolicy
from atcontract.local.background import Background
from atcontract.runner.profile import Profile
from atcontract.runner.schedule import Hooks, run_checks
from atcontract.settings import Settings
from atcontract.suite import assemble


@pytest.fixture
def perform(rig):
    """Run checks that a test declares, on the rig or `on` another, under a fault if given."""

    def perform(*checks, fault=None, on=rig, profile=None, hooks=None, **options):
        with on.under(fault), tempfile.TemporaryDirectory() as state:
            settings = Settings(on.url, **on.options() | {"state_dir": state} | options)
            endpoints, profile = assemble().endpoints, profile or Profile("")
            return asyncio.run(run_checks(settings, checks, endpoints, profile, hooks or Hooks()))

    return perform


@pytest.fixture
def on_the_internet(monkeypatch):
    """Makes the run take its loopback target for a public one."""

    async def public(*_):
        return "public"

    monkeypatch.setattr(AddressPolicy, "zone_of", public)


@pytest.fixture
def web_server():
    """`web_server(handler, tls=None)` gives the port of a loopback mock."""

    @asynccontextmanager
    async def serving(handler, tls):
        runner = web.ServerRunner(web.Server(handler), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        yield runner.addresses[0][1]
        await runner.cleanup()

    with Background() as background:
        yield lambda handler, tls=None: background.enter(serving(handler, tls))
