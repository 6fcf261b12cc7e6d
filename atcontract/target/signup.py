"""Creating accounts: open signup, given invite codes, or codes minted as admin."""

import asyncio
import re
import secrets
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from atcontract.client.account import Account, create_session
from atcontract.client.endpoints import CREATE_ACCOUNT, CREATE_INVITE_CODE
from atcontract.client.errors import NeedsOption
from atcontract.client.exchange import Exchange
from atcontract.client.xrpc import Xrpc
from atcontract.target.admin import Administrator
from atcontract.target.mail import MailedTokens
from atcontract.target.settings import SignupAccess

HANDLE_PREFIX = "atc"
_SERVER = "com.atproto.server"


def is_ours(handle: str) -> bool:
    """Whether some run of this tool made the handle."""
    return re.match(rf"{HANDLE_PREFIX}[0-9a-f]{{10}}\.", handle) is not None


def is_about_invites(reply: Exchange) -> bool:
    """Such a refusal says nothing about the rest of a signup."""
    return not reply.ok and "invite" in reply.summary.lower()


@dataclass
class Signup:
    """Fills in and sends createAccount forms for one server."""

    server: Xrpc
    # The answer to describeServer.
    description: Exchange
    access: SignupAccess
    mail: MailedTokens
    handle_domain: str | None = None
    # Accounts get plus-addressed forms of it. Without one, mail goes to a reserved domain.
    email: str | None = None
    # Every handle that this run made up, and that so can be nobody else's.
    invented: set[str] = field(default_factory=set, repr=False)
    _spent: set[str] = field(default_factory=set, repr=False)
    # Whether a signup was refused for want of a code, whatever describeServer says.
    _asked_for_invite: bool = False
    # Whether the server locks new accounts, which its first one shows.
    _locks: bool | None = None

    def __post_init__(self) -> None:
        self.admin = Administrator(self.server, self.access)
        self._finding_out = asyncio.Lock()

    def new_handle(self) -> str:
        domain = self.handle_domain or self.description.get("availableUserDomains", 0)
        if not isinstance(domain, str):
            raise NeedsOption("the server lists no handle domain: give --handle-domain")
        handle = f"{HANDLE_PREFIX}{secrets.token_hex(5)}.{domain.strip('.').lower()}"
        self.invented.add(handle)
        return handle

    def new_email(self) -> str:
        mailbox, _, domain = (self.email or "atcontract@example.com").rpartition("@")
        return f"{mailbox}+{secrets.token_hex(5)}@{domain}"

    def new_password(self) -> str:
        # Some servers insist on a digit and on both cases.
        self.server.transport.secrets.add(password := f"{secrets.token_urlsafe(18)}aA1")
        return password

    async def form(self) -> dict[str, Any]:
        """A valid createAccount input that nothing has used yet."""
        password = self.new_password()
        form = {"handle": self.new_handle(), "email": self.new_email(), "password": password}
        return await self._with_invite(form)

    async def submit(self, form: dict[str, Any]) -> Exchange:
        """Send the form, again with another invite code if the server wants one."""
        while True:
            reply = await self.server.procedure(CREATE_ACCOUNT, form)
            code = form.get("inviteCode")
            if not is_about_invites(reply) or code not in (None, *self.access.invite_codes):
                return reply
            self._asked_for_invite = True
            if code:
                self._spent.add(code)
            form = await self._with_invite(form)

    def require_verifiable(self) -> None:
        """Skip if it is known that another account would be of no use."""
        if self._locks and not self.mail.available:
            why = "the server locks a new account until its email is verified: give --mailbox"
            raise NeedsOption(f"needs a new account: {why}")

    async def verify(self, account: Account, signup: Exchange) -> None:
        """Unlock a new account on a server that wants its address verified first.

        No lexicon of the protocol covers this. The methods are those that Tranquil adds.
        """
        # It is true for a signup and false for a migration, whether or not they are locked.
        if signup.get("verificationRequired") is None:
            return
        async with self._finding_out:
            if self._locks is None:
                session = await create_session(account.server, account.did, account.password)
                self._locks = session.status in (400, 401, 403)
        self.require_verifiable()
        call, mailed = account.server.procedure, partial(self.mail.token, account)
        if self._locks and signup.get("verificationRequired"):
            form = {"did": account.did}
            code = await mailed(lambda: call(f"{_SERVER}.resendVerification", form))
            confirmed = await call(f"{_SERVER}.confirmSignup", {**form, "verificationCode": code})
            account.adopt(confirmed.require())
        elif self._locks:
            asking = {"identifier": account.email}
            token = await mailed(lambda: call(f"{_SERVER}.resendMigrationVerification", asking))
            proof = {"email": account.email, "token": token}
            (await call(f"{_SERVER}.verifyMigrationEmail", proof)).require()

    async def _with_invite(self, form: dict[str, Any]) -> dict[str, Any]:
        form = {**form, "inviteCode": await self._invite_code()}
        return {name: value for name, value in form.items() if value is not None}

    async def _invite_code(self) -> str | None:
        if unspent := [code for code in self.access.invite_codes if code not in self._spent]:
            return unspent[0]
        if self.description.get("inviteCodeRequired") is not True and not self._asked_for_invite:
            return None
        if not self.admin.given:
            remedy = f"set {self.access.variables}INVITE_CODE or {self.admin.variable}"
            raise NeedsOption(f"the server needs an unused invite code: {remedy}")
        minted = await self.admin.xrpc.procedure(CREATE_INVITE_CODE, {"useCount": 1})
        if not minted.ok:
            remedy = f"check {self.admin.variable}"
            raise NeedsOption(f"minting an invite code got {minted.summary}; {remedy}")
        return minted.need(str, "code")
