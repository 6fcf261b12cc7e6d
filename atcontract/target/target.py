"""The server under test, with the accounts that a run has on it."""

import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal

from typing_extensions import TypeVar
from yarl import URL

from atcontract.client.account import NAMESPACE
from atcontract.client.endpoints import DESCRIBE_SERVER
from atcontract.client.errors import Inconclusive, Skip
from atcontract.client.exchange import Exchange, Request
from atcontract.client.identity import PUBLIC_DIRECTORY
from atcontract.client.transport import Transport
from atcontract.client.xrpc import Xrpc
from atcontract.target.budget import WriteBudget
from atcontract.target.consent import Confirm, Consent
from atcontract.target.credentials import (
    notice_of_withheld,
    require_own_server,
    without_misplaced_secrets,
)
from atcontract.target.export import BrokenExport, records_in_export
from atcontract.target.factory import AccountFactory
from atcontract.target.ledger import Ledger
from atcontract.target.locate import Location, locate, own_origin
from atcontract.target.mail import MailedTokens
from atcontract.target.pool import Pool
from atcontract.target.removal import clean_supplied
from atcontract.target.reserves import Reserves, SignInPause, using_the_reserve
from atcontract.target.settings import Login, TargetSettings
from atcontract.target.signup import Signup
from atcontract.target.state import read_all, state_folder
from atcontract.target.tracking import after_answer, before_request

S = TypeVar("S", bound=TargetSettings, default=Any)


@dataclass(eq=False, repr=False)
class Target(Generic[S]):
    """A server that answers, and all that a run may use on it. `open_target` makes one."""

    # Without the secrets that this server may not get.
    settings: S
    location: Location
    transport: Transport
    mail: MailedTokens
    confirm: Confirm
    logins: Sequence[Login]
    private_directory: bool

    def __post_init__(self) -> None:
        settings, transport = self.settings, self.transport
        self.origin = self.location.origin
        # The same, unless this is a development server that calls itself https://name.
        self.own_origin = self.origin
        self.xrpc = Xrpc(transport, self.origin)
        self.ledger = Ledger(state_folder(settings.state_dir).parent)
        self.namespace = f"{NAMESPACE}.run{secrets.token_hex(4)}"
        # None on loopback, unless the user named one.
        self.directory = settings.plc_url or (None if transport.loopback else PUBLIC_DIRECTORY)
        # For the user, and redacted: what remains, what went wrong, and what is worth knowing.
        self.leftovers: list[str] = []
        self.problems: list[str] = []
        self.notices: list[str] = []
        self._factories: list[AccountFactory] = []
        self.factory = self._factory("target", self.location.description)
        self.pool = Pool(settings, self.factory, [*settings.logins, *self.logins])

    async def factory_at(self, part: Literal["other", "oracle"]) -> AccountFactory:
        """For creating accounts on another server that the user named."""
        origin = self.settings.other if part == "other" else self.settings.oracle
        server = Xrpc(self.transport, origin or "")
        return self._factory(part, (await server.query(DESCRIBE_SERVER)).require())

    @asynccontextmanager
    async def third_party(self, origin: str) -> AsyncIterator[Xrpc]:
        """A server that is only read from, and gets none of the headers meant for the target."""
        network = replace(self.transport.network, headers={})
        async with Transport(origin, network, readonly=True) as transport:
            yield Xrpc(transport, origin)

    async def clean_up(self, *, keep_accounts: bool) -> None:
        await self.pool.close()
        self.ledger.removing = True
        await self.transport.begin_clean_up()
        remains = await self.pool.restore_supplied()
        supplied = [each for each in self.ledger.accounts if not each.created]
        prefix = f"{self.namespace}."
        for account in supplied:
            if self.ledger.made[account.did]:
                remains += await clean_supplied(account, self.ledger, prefix)
        for factory in self._factories:
            remains += await factory.close(keep_accounts=keep_accounts)
        problems = [self.pool.problem, *(factory.consent.problem for factory in self._factories)]
        for account in supplied:
            if "record" in self.ledger.made[account.did]:
                try:
                    remains += await records_in_export(account, self.ledger, prefix)
                except BrokenExport as broken:
                    problems.append(str(broken))
                except (Skip, Inconclusive) as why:
                    self.notices.append(f"the export of {account.handle} was not verified: {why}")
            await account.sign_out()
        redact = self.transport.secrets.redact
        self.leftovers = [redact(text) for text in remains]
        self.problems = [redact(text) for text in problems if text]
        self.notices = [redact(text) for text in self.notices]

    def _factory(self, part: str, description: Exchange) -> AccountFactory:
        settings, server = self.settings, Xrpc(self.transport, description.request.origin)
        domain = settings.handle_domain if part == "target" else None
        access = settings.access[part]
        signup = Signup(server, description, access, self.mail, domain, settings.email)
        # The second server of a migration shares the target's directory, and the oracle does not.
        oracle = part == "oracle"
        consent = Consent(
            server,
            lambda question: settings.yes or self.confirm(question),
            settings.max_accounts,
            private=settings.started_oracle if oracle else self.private_directory,
            directory=None if oracle else settings.plc_url,
        )
        factory = AccountFactory(signup, self.namespace, self.ledger, consent)
        self._factories.append(factory)
        return factory


@asynccontextmanager
async def open_target(
    settings: S,
    confirm: Confirm = lambda _: False,
    *,
    logins: Sequence[Login] = (),
    light: bool = False,
    keep_accounts: bool = False,
    tell: Callable[[str], None] = lambda _: None,
) -> AsyncIterator[Target[S]]:
    """Find the server. However the block ends, remove what was made in it.

    `confirm` puts a question to the user, and `tell` hears of what could not be removed.
    `logins` are more accounts than the settings name. `light` holds real accounts to a budget.
    """
    given, location = settings, await locate(settings)
    settings = without_misplaced_secrets(given, location)
    await require_own_server(settings, location)
    readonly, named = settings.mode == "readonly", settings.named_origins
    transport = Transport(location.origin, settings.network, named=named, readonly=readonly)
    transport.secrets.add(*given.secrets, *(login.password for login in logins))
    async with transport, AsyncExitStack() as held:
        mail = MailedTokens(settings.mailbox, settings.timeout, held)
        # A server on loopback may well use the public directory, so its own address says nothing.
        url = settings.plc_url
        private = await transport.policy.zone_of(url) != "public" if url else settings.local
        target = Target(settings, location, transport, mail, confirm, logins, private)
        held.callback(target.ledger.close)
        target.own_origin = await own_origin(target.xrpc, location.description)
        if target.own_origin != target.origin:
            transport.alias(target.own_origin)
        target.notices += notice_of_withheld(given, location)
        if not readonly:
            target.notices += read_all(target.ledger.accounts_folder)[1]
            _protect(target, light and not settings.disposable_account)
        try:
            yield target
        finally:
            with using_the_reserve():
                await target.clean_up(keep_accounts=keep_accounts)
            for line in (*(f"Remains: {each}" for each in target.leftovers), *target.problems):
                tell(line)


def _protect(target: Target[S], light: bool) -> None:
    """Put every request past the budget and the rate limits, and then into the ledger."""
    ledger = target.ledger
    reserves = Reserves(ledger, as_admin=target.factory.signup.admin.given)
    reserves.observe(target.location.description)
    limits = (WriteBudget(ledger), SignInPause(ledger), reserves) if light else (reserves,)

    def by_address(request: Request) -> Request:
        """What a run keeps track of goes by the address, as many servers may use one name."""
        if request.origin == target.own_origin != target.origin:
            return replace(request, url=target.origin + URL(request.url).raw_path_qs)
        return request

    def admit(request: Request) -> None:
        request = by_address(request)
        for limit in limits:
            limit.admit(request)
        before_request(ledger, request)

    def observe(reply: Exchange) -> None:
        request = by_address(reply.request)
        reply = reply if request is reply.request else replace(reply, request=request)
        for limit in limits:
            limit.observe(reply)
        after_answer(ledger, reply)
        target.mail.observe(ledger, reply)

    target.transport.guards.append(admit)
    target.transport.observers.append(observe)
