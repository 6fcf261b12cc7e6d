"""Judging which probes a token may send."""

import asyncio
from dataclasses import dataclass, field

from atcontract.client.endpoints import GET_SESSION
from atcontract.client.oauth.grant import Grant
from atcontract.handwritten.kit.oauth import FlowOutcome, OAuthUser
from atcontract.handwritten.kit.probes import Probe
from atcontract.runner.dsl import Account, Context, Exchange


@dataclass
class ScopedToken:
    """Judges what one token can do. The owner's password session shows that a call is valid."""

    ctx: Context
    app: Account
    # None where the run has only the token.
    owner: Account | None
    # What getSession answers the token.
    session: Exchange
    # Held for each call that may write.
    turn: asyncio.Lock
    controls: dict[str, Exchange] = field(default_factory=dict)

    async def expect_allowed(self, id: str, *probes: Probe) -> None:
        for probe in probes:
            async with self.turn:
                reply = await probe.send(self.app)
            if reply.ok:
                self.controls[probe.kind] = reply
            elif not (control := await self._control(probe, reply)) or not control.ok:
                self.ctx.unevaluated(id, f"{probe.about} got {reply.outcome}, whatever the scope")
                continue
            self.ctx.expect_ok(id, reply, note=probe.about)

    async def expect_refused(self, id: str, *probes: Probe) -> None:
        async def refused(probe: Probe) -> None:
            reply = await probe.send(self.app)
            control = None if reply.ok else await self._control(probe, reply)
            self.ctx.expect_refused(id, reply, control=control, note=probe.about)

        await self.ctx.gather(*map(refused, probes))

    async def expect_email(self, id: str) -> None:
        owners_view = await (self.owner or self.app).xrpc.query(GET_SESSION)
        if not self.session.ok or not owners_view.get("email"):
            self.ctx.unevaluated(id, "getSession shows no address, or refuses the token")
            return
        for name in ("email", "emailConfirmed"):
            if (value := owners_view.get(name)) is not None:
                held = self.session.get(name) == value
                self.ctx.judge(id, held, expected=name, actual="none, or another", on=self.session)

    def expect_no_email(self, id: str) -> None:
        # emailConfirmed alone gives nothing away, and some servers always send it.
        shown = ["email"] if self.session.get("email") else []
        self.ctx.expect(id, shown, equals=[], on=self.session, note="fields of getSession")

    async def _control(self, probe: Probe, refusal: Exchange) -> Exchange | None:
        if self.owner is None:
            # The token works, and this status puts the refusal down to what it is allowed.
            return self.session if refusal.status in (401, 403) else None
        async with self.turn:
            if probe.kind not in self.controls:
                self.controls[probe.kind] = await probe.send(self.owner)
        return self.controls[probe.kind]


def expect_grant(ctx: Context, id: str, tried: FlowOutcome, note: str | None = None) -> bool:
    on = tried.last
    return ctx.judge(id, tried.granted, expected="tokens", actual="a refusal", on=on, note=note)


async def scoped_token(
    ctx: Context, alice: OAuthUser, grant: Grant, like: ScopedToken | None = None
) -> ScopedToken:
    """It shares the controls of `like`, so that the owner sends each kind of call once."""
    session = await grant.app().xrpc.query(GET_SESSION)
    owner = alice.account if alice.automated else None
    return ScopedToken(
        ctx, grant.app(), owner, session, alice.writing, like.controls if like else {}
    )


async def token_with(
    ctx: Context, alice: OAuthUser, *scopes: str, like: ScopedToken | None = None
) -> ScopedToken:
    """A new token with all of these scopes."""
    grant = await alice.grant(*scopes)
    grant.need_scope(*scopes)
    return await scoped_token(ctx, alice, grant, like)
