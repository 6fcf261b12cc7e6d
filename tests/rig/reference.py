"""The reference PDS behind the proxy."""

import secrets
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import aiohttp

import atcontract
from atcontract.local import LocalStack
from atcontract.local.background import Background
from atcontract.local.seed import seed
from tests.rig.proxy import Proxy

HURRY = Path(__file__).with_name("hurry.mjs")


class Rig:
    def __init__(self, **stack_options):
        self._stack_options = {"second_pds": True, "preload": [HURRY]} | stack_options

    def __enter__(self):
        with ExitStack() as held:
            self._background = held.enter_context(Background())
            self._proxy = Proxy()
            port, self._plc_port = self._background.enter(self._proxy.serving())
            self.stack = held.enter_context(LocalStack(public_port=port, **self._stack_options))
            self._proxy.stack, self.url = self.stack, self.stack.url
            self._held = held.pop_all()
        return self

    def __exit__(self, *_):
        self._held.close()

    def options(self):
        return self.stack.options() | {"plc_url": f"http://localhost:{self._plc_port}"}

    def new_account(self):
        """A seeded account to supply to a run. It lasts until the end of the next `under`."""
        handle = f"user{secrets.token_hex(4)}.test"
        return self._background.run(seed(self.stack.direct_url, handle, self.stack.invite_code))

    @contextmanager
    def under(self, fault):
        """Misbehave within the block. Afterwards, only the first seeded account is left."""
        self._proxy.use(fault)
        try:
            yield
        finally:
            crashes = self._proxy.crashes
            self._proxy.use(None)
            self._background.run(self._remove_leftovers())
            if crashes:
                raise AssertionError("the fault itself raised an exception") from crashes[0]

    def run(self, fault=None, **options):
        """One run through the library API. An option given as None is left out."""
        with self.under(fault), tempfile.TemporaryDirectory() as state:
            options = self.options() | {"state_dir": Path(state)} | options
            given = {name: value for name, value in options.items() if value is not None}
            return atcontract.check(given.pop("target", self.url), **given)

    async def _remove_leftovers(self):
        passwords = self.stack.options()
        servers = {self.stack.direct_url: passwords["admin_password"]}
        if self.stack.other_url:
            servers[self.stack.other_url] = passwords["other_admin_password"]
        session = self._proxy.session
        for url, password in servers.items():
            admin = {"Authorization": aiohttp.encode_basic_auth("admin", password)}
            async with session.get(f"{url}/xrpc/com.atproto.sync.listRepos?limit=1000") as listed:
                dids = {repo["did"] for repo in (await listed.json()).get("repos", [])}
            for did in dids - {self.stack.account.did}:
                delete = f"{url}/xrpc/com.atproto.admin.deleteAccount"
                (await session.post(delete, json={"did": did}, headers=admin)).release()
