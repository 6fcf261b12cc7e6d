"""Calling a server as its administrator."""

import asyncio

from atcontract.client.account import NAMESPACE, Account, create_session
from atcontract.client.endpoints import CREATE_INVITE_CODE, CREATE_INVITE_CODES, DESCRIBE_SERVER
from atcontract.client.errors import Dropped, Forbidden, GatewayError, NeedsOption, Unserved
from atcontract.client.exchange import Exchange, Request, Send
from atcontract.client.xrpc import Xrpc
from atcontract.target.discovery import NO_SUCH_METHOD
from atcontract.target.settings import SignupAccess

_ADMIN_METHODS = (
    "com.atproto.admin.",
    "com.atproto.temp.",
    CREATE_INVITE_CODE,
    CREATE_INVITE_CODES,
    f"{NAMESPACE}.",
)


class Administrator:
    """The server's admin password or, with an identifier beside it, an account with the rights."""

    def __init__(self, server: Xrpc, access: SignupAccess) -> None:
        self.given = bool(access.admin_password)
        # For naming in a remedy.
        self.variable = f"{access.variables}ADMIN_PASSWORD"
        self._server = server
        self._identifier, self._password = access.admin_identifier, access.admin_password or ""
        self._basic = server.basic(self._password)
        self._account: Account | None = None
        self._refusal: str | None = None
        self._signing_in = asyncio.Lock()
        self._succeeded: set[str | None] = set()
        self._crashes_on_unknown: bool | None = None
        self._finding_out = asyncio.Lock()

    @property
    def xrpc(self) -> Xrpc:
        if not self.given:
            raise NeedsOption(f"needs {self.variable}")
        return self._server.using(self._as_account if self._identifier else self._with_password)

    async def sign_out(self) -> None:
        if self._account:
            await self._account.sign_out()

    async def _with_password(self, request: Request, send: Send) -> Exchange:
        try:
            reply = await _sent_as(self._basic, request, send)
        except (Dropped, GatewayError):
            if request.nsid not in self._succeeded and await self._hangs_up_on_unknown_methods():
                raise Unserved(request.nsid or "") from None
            raise
        if reply.ok:
            self._succeeded.add(request.nsid)
        return reply

    async def _hangs_up_on_unknown_methods(self) -> bool:
        """Some servers pass unknown methods to their proxy, which crashes on Basic credentials."""
        async with self._finding_out:
            if self._crashes_on_unknown is None:
                try:
                    await self._basic.query(NO_SUCH_METHOD, audited=False)
                    self._crashes_on_unknown = False
                except (Dropped, GatewayError):
                    # A server that is down fails this too.
                    await self._server.query(DESCRIBE_SERVER, audited=False)
                    self._crashes_on_unknown = True
        return self._crashes_on_unknown

    async def _as_account(self, request: Request, send: Send) -> Exchange:
        # Its token also opens its own repository and settings, which an admin password does not.
        if not request.safe and not (request.nsid or "").startswith(_ADMIN_METHODS):
            raise Forbidden(f"{request.nsid} could change the administrator's own account")
        async with self._signing_in:
            # A wrong password is tried once, as more tries could lock the account.
            if not (self._account or self._refusal):
                await self._sign_in()
        if self._account is None:
            raise NeedsOption(
                f"signing in as the administrator {self._identifier} got {self._refusal}; check "
                f"{self.variable.replace('PASSWORD', 'IDENTIFIER')} and {self.variable}"
            )
        return await _sent_as(self._account.xrpc, request, send)

    async def _sign_in(self) -> None:
        identifier = (self._identifier or "").lstrip("@")
        session = await create_session(self._server, identifier, self._password)
        if session.ok:
            self._account = Account.from_session(self._server, session, self._password, NAMESPACE)
            # `_as_account` limits what is sent, so the account's own guard is lifted.
            self._account.created = self._account.disposable = True
        else:
            self._refusal = session.summary


async def _sent_as(caller: Xrpc, request: Request, send: Send) -> Exchange:
    assert caller.auth
    return await caller.auth(request, send)
