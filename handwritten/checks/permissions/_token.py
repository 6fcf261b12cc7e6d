"""Sending probes with a token, and what its answers have to be."""

import asyncio
from dataclasses import dataclass, field

from atcontract.client.endpoints import GET_SESSION
from atcontract.client.oauth.grant import Grant
from atcontract.handwritten.kit.oauth import OAuthUser
from atcontract.handwritten.kit.oauth_flows import restarting
from atcontract.handwritten.kit.probes import Probe
from atcontract.runner.dsl import Account, Context, Exchange

# What was tried, the token's answer, and a call of that kind by someone who may make it.
Answer = tuple[str, Exchange, Exchange | None]
# For each kind of probe, a call by someone who may make it. Tokens that share them save requests.
Controls = dict[str, Exchange]


@dataclass
class ScopedToken:
    """Sends probes as an app. The owner's password session shows that a refused one is valid."""

    ctx: Context
    app: Account
    # None where the run has only the token.
    owner: Account | None
    # Held for each call that may write.
    turn: asyncio.Lock
    controls: Controls = field(default_factory=dict)

    async def session(self) -> Exchange:
        return await self.app.xrpc.query(GET_SESSION)

    async def use(self, *probes: Probe) -> list[Answer]:
        """One at a time, for probes that are meant to work."""
        answers = []
        for probe in probes:
            async with self.turn:
                reply = await _send(probe, self.app)
            answers.append(await self._with_control(probe, reply))
        return answers

    async def misuse(self, *probes: Probe) -> list[Answer]:
        """All at once, as none is meant to change anything."""
        answers = []

        async def send(probe: Probe) -> None:
            reply = await restarting(lambda: probe.send(self.app))
            answers.append(await self._with_control(probe, reply))

        await self.ctx.gather(*map(send, probes))
        return answers

    async def _with_control(self, probe: Probe, reply: Exchange) -> Answer:
        if reply.ok:
            self.controls[probe.kind] = reply
        elif self.owner is None:
            # The token works, and this status puts the refusal down to what it is allowed.
            return probe.about, reply, await self.session() if reply.status in (401, 403) else None
        elif probe.kind not in self.controls:
            async with self.turn:
                if probe.kind not in self.controls:
                    self.controls[probe.kind] = await _send(probe, self.owner)
        return probe.about, reply, self.controls[probe.kind]


async def _send(probe: Probe, actor: Account) -> Exchange:
    return await (restarting(lambda: probe.send(actor)) if probe.repeatable else probe.send(actor))


def scoped_token(
    ctx: Context, alice: OAuthUser, grant: Grant, controls: Controls | None = None
) -> ScopedToken:
    owner = alice.account if alice.automated else None
    return ScopedToken(ctx, grant.app(), owner, alice.writing, {} if controls is None else controls)


async def token_with(
    ctx: Context, alice: OAuthUser, *scopes: str, controls: Controls | None = None
) -> ScopedToken:
    """A new token with all of these scopes."""
    grant = await alice.grant(*scopes)
    grant.need_scope(*scopes)
    return scoped_token(ctx, alice, grant, controls)


def expect_allowed(ctx: Context, id: str, answers: list[Answer]) -> None:
    for about, reply, control in answers:
        if control and control.ok:
            ctx.expect_ok(id, reply, note=about)
        else:
            ctx.unevaluated(id, f"{about} got {reply.outcome}, whatever the scope")


def expect_refused(ctx: Context, id: str, answers: list[Answer]) -> None:
    for about, reply, control in answers:
        with ctx.attempt():
            ctx.expect_refused(id, reply, control=control, note=about)


def expect_email(ctx: Context, id: str, session: Exchange, owners: Exchange) -> None:
    """The first answer of getSession shows what the second does."""
    if not session.ok or not owners.get("email"):
        ctx.unevaluated(id, "getSession shows no address, or refuses the token")
        return
    for name in ("email", "emailConfirmed"):
        if (value := owners.get(name)) is not None:
            held = session.get(name) == value
            ctx.judge(id, held, expected=name, actual="none, or another", on=session)


def expect_no_email(ctx: Context, id: str, session: Exchange) -> None:
    # emailConfirmed alone gives nothing away, and some servers always send it.
    shown = ["email"] if session.get("email") else []
    ctx.expect(id, shown, equals=[], on=session, note="fields of getSession")
