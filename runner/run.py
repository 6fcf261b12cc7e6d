"""The state that the checks of one run share."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from atcontract.client.account import NAMESPACE, Account
from atcontract.client.endpoints import DESCRIBE_SERVER
from atcontract.client.errors import Skip
from atcontract.client.exchange import Exchange
from atcontract.client.identity import PUBLIC_DIRECTORY
from atcontract.client.tasks import cancel_all
from atcontract.client.transport import Transport, latest_exchange
from atcontract.client.xrpc import Xrpc
from atcontract.runner.accounts import POOL_ELSEWHERE, Pool, signup_ruled_out
from atcontract.runner.check import Fixture
from atcontract.runner.context import Context
from atcontract.runner.discovery import Discovery
from atcontract.runner.settings import Settings, split_codes, variable
from atcontract.runner.target import Target, network_of, server_origin, with_origins
from atcontract.target.factory import AccountFactory
from atcontract.target.signup import Signup
from atcontract.target.state import state_folder

if TYPE_CHECKING:
    from atcontract.client.mail import Mailbox

T = TypeVar("T")


def transport_for(settings: Settings, target: Target) -> Transport:
    urls = [settings.plc_url, settings.other, settings.upstream, settings.auth_server]
    named = [server_origin(url) for url in (*urls, settings.oracle) if url and url != "local"]
    readonly = settings.mode == "readonly"
    transport = Transport(target.origin, network_of(settings), named=named, readonly=readonly)
    transport.secrets.add(*settings.secrets)
    return transport


class Run:
    def __init__(
        self,
        settings: Settings,
        target: Target,
        transport: Transport,
        endpoints: Mapping[str, str],
        confirm: Callable[[str], bool],
    ) -> None:
        self.settings = settings = with_origins(settings)
        self.target = target
        self.transport = transport
        self.xrpc = Xrpc(transport, target.origin)
        self.namespace = f"{NAMESPACE}.run{secrets.token_hex(4)}"
        self.discovery = Discovery(self.xrpc, endpoints)
        # None on loopback, unless the user named one.
        self.directory = settings.plc_url or (None if transport.loopback else PUBLIC_DIRECTORY)
        self._confirm = confirm
        self._permitted: dict[str, bool] = {}
        self._fixtures: dict[Fixture[Any], tuple[Context, asyncio.Task[Any]]] = {}
        self._elsewhere: list[AccountFactory] = []
        # It outlives the fixtures, as deleting an account can take a mailed token.
        self._mail = AsyncExitStack()
        self._mailbox: asyncio.Task[Mailbox] | None = None
        self.accounts = Pool(settings, self._factory(target.description), self.namespace)

    async def factory_at(self, option: Literal["other", "oracle"]) -> AccountFactory:
        """For creating accounts on another server that the user named."""
        server = Xrpc(self.transport, server_origin(getattr(self.settings, option)))
        description = (await server.query(DESCRIBE_SERVER)).require()
        self._elsewhere.append(self._factory(description, f"{option}_"))
        return self._elsewhere[-1]

    async def mailbox(self) -> "Mailbox":
        from atcontract.client.mail import open_mailbox

        if not self.settings.mailbox:
            raise Skip("needs --mailbox, to read the tokens that the server mails")
        if self._mailbox is None:
            opening = self._mail.enter_async_context(open_mailbox(self.settings.mailbox))
            self._mailbox = asyncio.create_task(opening)
        return await asyncio.shield(self._mailbox)

    async def mailed_token(self, account: Account, ask: Callable[[], Awaitable[Exchange]]) -> str:
        """The token that the server mails to an account when `ask` is called."""
        inbox = await (await self.mailbox()).watch(account.email or "")
        asked = (await ask()).require()
        mail = await inbox.next(within=self.settings.timeout)
        if mail is None or mail.token is None:
            raise Skip(f"needs the token that {asked.request.nsid} mails, and none arrived")
        self.transport.secrets.add(mail.token)
        return mail.token

    def has_built(self, fixture: Fixture[Any]) -> bool:
        return fixture in self._fixtures and self._fixtures[fixture][1].done()

    async def build(self, fixture: Fixture[T]) -> T:
        if fixture not in self._fixtures:
            context = Context(self, fixture.build.__name__, fixture.requires)
            self._fixtures[fixture] = context, asyncio.create_task(_build(fixture, context))
        value: T = await asyncio.shield(self._fixtures[fixture][1])
        return value

    async def close(self) -> list[str]:
        """Stop shared work, remove what the run made, and describe what remains."""
        builds = [task for _, task in self._fixtures.values()]
        await cancel_all(*builds)
        await self.discovery.close()
        await self.transport.begin_clean_up()
        try:
            for context, _ in reversed(list(self._fixtures.values())):
                await context.close()
        finally:
            leftovers = await self.accounts.close()
            for factory in self._elsewhere:
                leftovers += await factory.close()
            await self._mail.aclose()
        return leftovers

    def _factory(self, description: Exchange, prefix: str = "") -> AccountFactory:
        """`prefix` starts the names of another server's settings."""
        settings = self.settings
        server = Xrpc(self.transport, description.request.origin)
        signup = Signup(
            server,
            description,
            split_codes(getattr(settings, f"{prefix}invite_code")),
            getattr(settings, f"{prefix}admin_password"),
            None if prefix else settings.handle_domain,
            settings.email,
            variable(prefix),
        )
        folder = state_folder(settings.state_dir)
        mailed = self.mailed_token if settings.mailbox else None
        return AccountFactory(
            signup, self.namespace, folder, lambda: self._permit(server.origin), mailed
        )

    async def _permit(self, origin: str) -> None:
        if origin == self.target.origin and (why := signup_ruled_out(self.settings)):
            raise Skip(f"needs a new account: {why}")
        if origin not in self._permitted:
            many = (
                "several dozen" if self.settings.mode == "lifecycle" else f"up to {POOL_ELSEWHERE}"
            )
            question = (
                f"This run creates {many} accounts on {origin}. "
                "Each leaves a permanent, public DID. Go on?"
            )
            local = await self.transport.policy.zone_of(origin) == "loopback"
            if origin not in self._permitted:
                self._permitted[origin] = self.settings.yes or local or self._confirm(question)
        if not self._permitted[origin]:
            raise Skip(
                f"each new account on {origin} leaves a permanent, public DID: agree with --yes"
            )


async def _build(fixture: Fixture[T], context: Context) -> T:
    latest_exchange.set(None)
    try:
        await context.meet_needs()
        return await fixture.build(context)
    finally:
        await context.release()
