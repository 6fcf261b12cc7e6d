"""The server under test, with the accounts that a run has on it."""

import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from typing import Literal

from atcontract.client.account import NAMESPACE
from atcontract.client.endpoints import DESCRIBE_SERVER
from atcontract.client.exchange import Exchange
from atcontract.client.identity import PUBLIC_DIRECTORY
from atcontract.client.transport import Transport
from atcontract.client.xrpc import Xrpc
from atcontract.target.consent import Confirm, Consent, decline
from atcontract.target.factory import AccountFactory
from atcontract.target.locate import Location, locate
from atcontract.target.mail import MailedTokens
from atcontract.target.pool import Pool
from atcontract.target.settings import Login, TargetSettings
from atcontract.target.signup import Signup
from atcontract.target.state import state_folder


class Target:
    """A server that answers, and all that a run may use on it. `open_target` makes one."""

    def __init__(
        self,
        settings: TargetSettings,
        location: Location,
        transport: Transport,
        mail: MailedTokens,
        confirm: Confirm,
        logins: Sequence[Login],
    ) -> None:
        self.origin = location.origin
        self.description = location.description
        self.subject = location.subject
        self.transport = transport
        self.xrpc = Xrpc(transport, self.origin)
        self.mail = mail
        self.namespace = f"{NAMESPACE}.run{secrets.token_hex(4)}"
        # None on loopback, unless the user named one.
        self.directory = settings.plc_url or (None if transport.loopback else PUBLIC_DIRECTORY)
        # What the clean-up could not remove, redacted.
        self.leftovers: list[str] = []
        self._settings = settings
        self._confirm = confirm
        self._factories: list[AccountFactory] = []
        self.factory = self._factory("target", self.description)
        self.pool = Pool(settings, self.factory, logins)

    async def factory_at(self, part: Literal["other", "oracle"]) -> AccountFactory:
        """For creating accounts on another server that the user named."""
        origin = self._settings.other if part == "other" else self._settings.oracle
        server = Xrpc(self.transport, origin or "")
        return self._factory(part, (await server.query(DESCRIBE_SERVER)).require())

    @asynccontextmanager
    async def third_party(self, origin: str) -> AsyncIterator[Xrpc]:
        """A server that is only read from, and gets none of the headers meant for the target."""
        network = replace(self.transport.network, headers={})
        async with Transport(origin, network, readonly=True) as transport:
            yield Xrpc(transport, origin)

    async def clean_up(self) -> None:
        await self.transport.begin_clean_up()
        remains = await self.pool.close()
        for factory in self._factories:
            remains += await factory.close()
        self.leftovers = [self.transport.secrets.redact(text) for text in remains]

    def _factory(self, part: str, description: Exchange) -> AccountFactory:
        settings, server = self._settings, Xrpc(self.transport, description.request.origin)
        domain = settings.handle_domain if part == "target" else None
        signup = Signup(server, description, settings.access[part], domain, settings.email)
        consent = Consent(server, lambda question: settings.yes or self._confirm(question))
        folder = state_folder(settings.state_dir)
        self._factories.append(AccountFactory(signup, self.namespace, folder, consent, self.mail))
        return self._factories[-1]


@asynccontextmanager
async def open_target(
    settings: TargetSettings,
    confirm: Confirm = decline,
    *,
    logins: Sequence[Login] = (),
    clean_up: bool = True,
    tell: Callable[[str], None] = lambda _: None,
) -> AsyncIterator[Target]:
    """Find the server. However the block ends, remove what was made in it, unless told not to.

    `confirm` puts a question to the user, and `tell` hears of what could not be removed.
    `logins` are more accounts than the settings name.
    """
    location, readonly = await locate(settings), settings.mode == "readonly"
    named = settings.named_origins
    transport = Transport(location.origin, settings.network, named=named, readonly=readonly)
    transport.secrets.add(*settings.secrets, *(login.password for login in logins))
    async with transport, AsyncExitStack() as held:
        mail = MailedTokens(settings.mailbox, settings.timeout, held)
        target = Target(settings, location, transport, mail, confirm, [*settings.logins, *logins])
        try:
            yield target
        finally:
            if clean_up:
                await target.clean_up()
            for leftover in target.leftovers:
                tell(f"Remains: {leftover}")
