"""The server of a test session, and the scenario of one test."""

import warnings
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from atcontract.client.account import Account
from atcontract.client.firehose import open_firehose
from atcontract.client.hosting import Site, open_site
from atcontract.client.oauth.clients import fresh_name
from atcontract.codegen.read.lexicons import read_to_publish
from atcontract.local.background import Background
from atcontract.local_target import with_local_server
from atcontract.protocol.errors import InputError
from atcontract.protocol.text import printable
from atcontract.target.target import Target, open_target
from atcontract.testing.accounts import SessionAccounts
from atcontract.testing.backlinks import BacklinkIndex, WaitForBacklinks
from atcontract.testing.bridge import Bridge
from atcontract.testing.config import Config
from atcontract.testing.constellation import ConstellationIndex
from atcontract.testing.index import FirehoseIndex, latest_revs
from atcontract.testing.namespaces import Namespaces
from atcontract.testing.oauth import ApproveOAuth
from atcontract.testing.user import User


@dataclass(frozen=True)
class Scenario:
    """What one test works with."""

    accounts: list[User]
    wait_for_backlinks: WaitForBacklinks
    approve_oauth: ApproveOAuth


class Pds:
    """The server that the tests of a session share. Only the local one comes with a `site`."""

    def __init__(self, target: Target, config: Config, bridge: Bridge, site: Site | None) -> None:
        self.url = target.origin
        # None for a server on loopback whose directory was not named.
        self.plc_url = target.directory
        self.secrets = target.transport.secrets
        self._target = target
        self._settings = config.settings
        self._namespaces = Namespaces(config.namespaces, throwaway=site is not None)
        self._accounts = SessionAccounts(target, config, self._namespaces)
        self._site = site
        self._backlinks = config.backlinks
        self._bridge = bridge

    def __repr__(self) -> str:
        return f"<Pds {self.url}>"

    def serve_client_metadata(self, metadata: dict[str, Any]) -> str:
        """Host an OAuth client's metadata where the local server can fetch it.

        Returns the `client_id`, which is filled in. It is new each time, as servers cache metadata.
        """
        if not self._site:
            raise InputError(f"{self.url} must fetch the app's client metadata from its own site")
        client_id = self._site.url(f"/{fresh_name()}/client-metadata.json")
        self._site.publish(client_id, metadata | {"client_id": client_id})
        return client_id

    @contextmanager
    def scenario(self, count: int) -> Iterator[Scenario]:
        """Accounts whose namespaces are emptied before and after the block."""
        accounts = self._bridge.run(self._accounts.first(count))
        with self._accounts.exclusive(accounts), self._bridge.entered(self._open(accounts)) as made:
            yield made

    @asynccontextmanager
    async def _open(self, accounts: Sequence[Account]) -> AsyncIterator[Scenario]:
        bridge, settings = self._bridge, self._settings
        users = [
            User(account, self._namespaces, self._accounts.is_personal(account), bridge)
            for account in accounts
        ]
        for account in accounts:
            await self._accounts.refuse_real_data(account)
        await self._accounts.empty(accounts)
        try:
            async with AsyncExitStack() as held:
                yield Scenario(
                    users,
                    WaitForBacklinks(await self._index(accounts, held), bridge, settings.timeout),
                    ApproveOAuth(self._target.xrpc, settings.auth_server, bridge, held),
                )
        finally:
            await self._target.transport.begin_clean_up()
            await self._accounts.empty(accounts)

    async def _index(self, accounts: Sequence[Account], held: AsyncExitStack) -> BacklinkIndex:
        if self._backlinks:
            server = await held.enter_async_context(self._target.third_party(self._backlinks))
            return ConstellationIndex(server, accounts)
        opening = open_firehose(self._target.xrpc, self._settings.timeout)
        firehose = await held.enter_async_context(opening)
        return FirehoseIndex(firehose, accounts, await latest_revs(accounts))


@contextmanager
def open_pds(config: Config) -> Iterator[Pds]:
    def warn(leftover: str) -> None:
        warnings.warn(f"atcontract: {printable(leftover)}", stacklevel=1)

    with (
        with_local_server(config.settings, lexicons=read_to_publish(config.lexicons)) as settings,
        Background() as background,
    ):
        bridge, site = Bridge(background), None
        if not config.settings.target and settings.fixture_url and settings.fixture_listen:
            site = background.enter(open_site(settings.fixture_url, settings.fixture_listen))
        with bridge.entered(open_target(settings, logins=config.logins, tell=warn)) as target:
            bridge.secrets = target.transport.secrets
            yield Pds(target, replace(config, settings=settings), bridge, site)
