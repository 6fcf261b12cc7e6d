"""The server of a test session, and the scenario of one test."""

import warnings
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, replace

from atcontract.client.account import Account
from atcontract.client.firehose import open_firehose
from atcontract.local.background import Background
from atcontract.local_target import with_local_server
from atcontract.protocol.text import printable
from atcontract.target.target import Target, open_target
from atcontract.testing.accounts import SessionAccounts
from atcontract.testing.backlinks import Index, WaitForBacklinks
from atcontract.testing.bridge import Bridge
from atcontract.testing.config import Config
from atcontract.testing.constellation import ConstellationIndex
from atcontract.testing.index import FirehoseIndex, latest_revs
from atcontract.testing.user import User


@dataclass(frozen=True)
class Scenario:
    """What one test works with."""

    accounts: list[User]
    wait_for_backlinks: WaitForBacklinks


class Pds:
    """The server that the tests of a session share."""

    def __init__(self, target: Target, config: Config, bridge: Bridge) -> None:
        self.url = target.origin
        # None for a server on loopback whose directory was not named.
        self.plc_url = target.directory
        self.namespace = config.namespace
        self.secrets = target.transport.secrets
        self._target = target
        self._timeout = config.settings.timeout
        self._accounts = SessionAccounts(target, config)
        self._backlinks = config.backlinks
        self._bridge = bridge

    def __repr__(self) -> str:
        return f"<Pds {self.url}>"

    @contextmanager
    def scenario(self, count: int) -> Iterator[Scenario]:
        """Accounts whose namespace is emptied before and after the block."""
        accounts = self._bridge.run(self._accounts.first(count))
        with (
            self._accounts.exclusive(accounts),
            self._bridge.entered(self._emptied(accounts)) as index,
        ):
            users = [User(account, self.namespace, self._bridge) for account in accounts]
            yield Scenario(users, WaitForBacklinks(index, self._bridge, self._timeout))

    @asynccontextmanager
    async def _emptied(self, accounts: Sequence[Account]) -> AsyncIterator[Index]:
        for account in accounts:
            await self._accounts.refuse_real_data(account)
        await self._accounts.empty(accounts)
        try:
            async with AsyncExitStack() as held:
                yield await self._index(accounts, held)
        finally:
            await self._target.transport.begin_clean_up()
            await self._accounts.empty(accounts)

    async def _index(self, accounts: Sequence[Account], held: AsyncExitStack) -> Index:
        if self._backlinks:
            server = await held.enter_async_context(self._target.third_party(self._backlinks))
            return ConstellationIndex(server, accounts)
        firehose = await held.enter_async_context(open_firehose(self._target.xrpc, self._timeout))
        return FirehoseIndex(firehose, accounts, await latest_revs(accounts))


@contextmanager
def open_pds(config: Config) -> Iterator[Pds]:
    def warn(leftover: str) -> None:
        warnings.warn(f"atcontract: {printable(leftover)}", stacklevel=1)

    with with_local_server(config.settings) as settings, Background() as background:
        bridge = Bridge(background)
        with bridge.entered(open_target(settings, logins=config.logins, tell=warn)) as target:
            bridge.secrets = target.transport.secrets
            yield Pds(target, replace(config, settings=settings), bridge)
