"""What a lexicon does not say about an endpoint: who calls it, what it changes, and with what."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, Literal

from atcontract.client.account import Account
from atcontract.client.errors import Forbidden, Skip
from atcontract.runner.context import Context
from atcontract.runner.contracts.request import RequestData
from atcontract.target.modes import Mode

Role = Literal["pds", "relay", "labeler", "entryway", "service"]
# token: the bearer token that the user gave.
Auth = Literal["none", "user", "admin", "token"]
# read:      changes nothing
# write:     adds only what the run removes again, so it may use the user's own account
# settings:  changes an account's settings, so it takes a disposable one
# lifecycle: changes an identity, a credential or a status, or destroys
Effect = Literal["read", "write", "settings", "lifecycle"]
# Whom a call reaches besides the server: the account's own address, or anybody else.
Reach = Literal["mail", "outsiders"]

MODE_OF: Mapping[Effect, Mode] = {
    "read": "readonly",
    "write": "mutate",
    "settings": "mutate",
    "lifecycle": "lifecycle",
}

Build = Callable[["Setup"], Awaitable[RequestData]]
Lease = Callable[[Context], AbstractAsyncContextManager[Account]]


@dataclass(frozen=True)
class Note:
    """How to call one endpoint safely and validly."""

    effect: Effect
    auth: Auth
    build: Build
    """Makes the base request. It is called again once a request may have used the last one up."""
    role: Role = "pds"
    reaches: Reach | None = None
    lease: Lease | None = None
    """Where its account comes from, if not from the pool."""
    builds_at: Mapping[str, Build] = field(default_factory=dict)
    """Another base, for the variants at and under a path that the usual one cannot carry."""
    free: Collection[str] = ()
    """Paths that take any value the lexicon allows. Elsewhere a placeholder may be refused."""
    errors: Mapping[str, tuple[str, Any]] = field(default_factory=dict)
    """Declared errors, each with the path and value that cause it."""
    skip_on: Collection[str] = ()
    """Errors that say the run's circumstances are wrong, and nothing about the server."""
    auth_optional: bool = False
    """It is called with credentials, but nothing says that a server has to demand them."""
    must_be_served: bool = False
    """It is the user's own endpoint, so its absence is a failure and not a skip."""
    no_longer_required: Collection[str] = ()
    """Fields of a message that the lexicon still requires, and the specification does not."""


class Setup:
    """What a note builds its requests from: the check's context, and one leased account."""

    def __init__(self, ctx: Context, note: Note) -> None:
        self.ctx = ctx
        self.leased: Account | None = None
        self._note = note
        self._deferred = False

    def defer_once(self, undo: Callable[[], Awaitable[object]]) -> None:
        """Arrange the clean-up, unless an earlier build of this contract's request has."""
        if not self._deferred:
            self._deferred = True
            self.ctx.defer(undo)

    async def account(self) -> Account:
        """The account that the calls are made as or about. It is held until the check ends."""
        if self.leased is None:
            account = await self._lease()
            if not account.created:
                caught = account.disposable and account.email and self.ctx.settings.mailbox
                if self._note.reaches == "mail" and not caught:
                    raise Forbidden("needs a new account: mail to a supplied one reaches a person")
                if self._note.auth == "admin":
                    raise Forbidden("needs a new account: admin calls change only the run's own")
            self.leased = account
        return self.leased

    async def _lease(self) -> Account:
        ctx, effect = self.ctx, self._note.effect
        if self._note.lease:
            return await ctx.enter(self._note.lease(ctx))
        if effect != "read":
            try:
                kind: Any = "dedicated" if effect == "lifecycle" else "disposable"
                return (await ctx.enter(ctx.lease(kind)))[0]
            except Skip:
                if effect != "write":
                    raise
        return (await ctx.enter(ctx.lease("login" if effect == "read" else "any")))[0]
