"""The server of a test session, and the scenario of one test."""

import warnings
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, replace

from atcontract.api import with_target
from atcontract.client.account import Account
from atcontract.client.firehose import open_firehose
from atcontract.client.secrets import Secrets
from atcontract.client.transport import Transport
from atcontract.client.xrpc import Xrpc
from atcontract.local.background import Background
from atcontract.protocol.text import printable
from atcontract.runner.run import Run, transport_for
from atcontract.runner.settings import Settings
from atcontract.runner.target import find_target, network_of
from atcontract.testing.backlinks import Index, WaitForBacklinks
from atcontract.testing.bridge import Bridge
from atcontract.testing.config import Config
from atcontract.testing.constellation import ConstellationIndex
from atcontract.testing.index import FirehoseIndex, latest_revs
from atcontract.testing.roster import Roster
from atcontract.testing.user import User


@dataclass(frozen=True)
class Scenario:
    accounts: list[User]
    wait_for_backlinks: WaitForBacklinks


class Pds:
    def __init__(self, run: Run, roster: Roster, config: Config, bridge: Bridge) -> None:
        self.url = run.target.origin
        # None for a server on loopback whose directory was not named.
        self.plc_url = run.directory
        self.namespace = config.namespace
        self.secrets = run.transport.secrets
        self._run = run
        self._roster = roster
        self._backlinks = config.backlinks
        self._bridge = bridge

    def __repr__(self) -> str:
        return f"<Pds {self.url}>"

    @contextmanager
    def scenario(self, count: int) -> Iterator[Scenario]:
        """Accounts whose namespace is emptied before and after the block."""
        accounts = self._bridge.run(self._roster.first(count))
        with (
            self._roster.exclusive(accounts),
            self._bridge.entered(self._emptied(accounts)) as index,
        ):
            users = [User(account, self.namespace, self._bridge) for account in accounts]
            yield Scenario(users, WaitForBacklinks(index, self._bridge, self._run.settings.timeout))

    @asynccontextmanager
    async def _emptied(self, accounts: Sequence[Account]) -> AsyncIterator[Index]:
        for account in accounts:
            await self._roster.refuse_real_data(account)
        await self._roster.empty(accounts)
        try:
            async with AsyncExitStack() as held:
                yield await self._index(accounts, held)
        finally:
            await self._run.transport.begin_clean_up()
            await self._roster.empty(accounts)

    async def _index(self, accounts: Sequence[Account], held: AsyncExitStack) -> Index:
        settings = self._run.settings
        if self._backlinks:
            server = await held.enter_async_context(third_party(self._backlinks, settings))
            return ConstellationIndex(server, accounts)
        firehose = await held.enter_async_context(open_firehose(self._run.xrpc, settings.timeout))
        return FirehoseIndex(firehose, accounts, await latest_revs(accounts))


@asynccontextmanager
async def third_party(origin: str, settings: Settings) -> AsyncIterator[Xrpc]:
    """A server that is only read from, and gets none of the headers meant for the PDS."""
    network = replace(network_of(settings), headers={})
    async with Transport(origin, network, readonly=True) as transport:
        yield Xrpc(transport, origin)


@contextmanager
def open_pds(config: Config) -> Iterator[Pds]:
    with with_target(config.settings) as settings, Background() as background:
        target = Bridge(background, Secrets()).run(find_target(settings))
        transport = background.enter(transport_for(settings, target))
        transport.secrets.add(*(login.password for login in config.logins))
        bridge = Bridge(background, transport.secrets)
        run = Run(settings, target, transport, {}, confirm=lambda _: False)
        roster = Roster(run, config)
        with bridge.entered(_closing(run, roster)):
            yield Pds(run, roster, config, bridge)


@asynccontextmanager
async def _closing(run: Run, roster: Roster) -> AsyncIterator[None]:
    try:
        yield
    finally:
        await roster.sign_out()
        for leftover in await run.close():
            message = printable(run.transport.secrets.redact(leftover))
            warnings.warn(f"atcontract leaves {message}", stacklevel=1)
