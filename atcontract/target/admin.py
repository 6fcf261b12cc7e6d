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
        self._server = server
        self._access = access
        self._account: Account | None = None
        self._refusal: str | None = None
        self._signing_in = asyncio.Lock()
        self._succeeded: set[str | None] = set()
        self._crashes_on_unknown: bool | None = None
        self._finding_out = asyncio.Lock()

    @property
    def given(self) -> bool:
        return bool(self._access.admin_password)

    @property
    def xrpc(self) -> Xrpc:
        access = self._access
        if not access.admin_password:
            raise NeedsOption(f"needs {access.variables}ADMIN_PASSWORD")
        if access.admin_identifier:
            return self._server.using(self._as_account)
        return self._server.using(self._with_password)

    async def sign_out(self) -> None:
        if self._account:
            await self._account.sign_out()

    @property
    def _basic(self) -> Xrpc:
        return self._server.basic(self._access.admin_password or "")

    async def _with_password(self, request: Request, send: Send) -> Exchange:
        authenticate = self._basic.auth
        assert authenticate
        try:
            reply = await authenticate(request, send)
        except (Dropped, GatewayError):
            if request.nsid not in self._succeeded and await self._hangs_up_on_unknown_methods():
                raise Unserved(request.nsid or "") from None
            raise
        if reply.ok:
            self._succeeded.add(request.nsid)
        return reply

    async def _hangs_up_on_unknown_methods(self) -> bool:
        """A server that hands those to its proxy may crash there, on a password for a token."""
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
            self._account = self._account or await self._sign_in()
        authenticate = self._account.xrpc.auth
        assert authenticate
        return await authenticate(request, send)

    async def _sign_in(self) -> Account:
        """A wrong password is tried once, as more tries could lock the account."""
        access = self._access
        identifier, password = access.admin_identifier or "", access.admin_password or ""
        if self._refusal is None:
            session = await create_session(self._server, identifier.lstrip("@"), password)
            if session.ok:
                account = Account.from_session(self._server, session, password, NAMESPACE)
                # What may be sent has been decided above.
                account.created = account.disposable = True
                return account
            self._refusal = session.summary
        raise NeedsOption(
            f"signing in as the administrator {identifier} got {self._refusal}; check "
            f"{access.variables}ADMIN_IDENTIFIER and {access.variables}ADMIN_PASSWORD"
        )
