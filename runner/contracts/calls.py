"""Calls a query or procedure with each of its variants, and judges the answers."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from atcontract.client.errors import (
    BrokenPrerequisite,
    Dropped,
    Forbidden,
    GatewayError,
    Hung,
    Inconclusive,
    NeedsOption,
    Skip,
    Unserved,
)
from atcontract.client.exchange import Exchange
from atcontract.client.listing import cursor_of
from atcontract.runner.context import Context
from atcontract.runner.contracts import paths
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.audit import UPSTREAM_ERRORS, crashed
from atcontract.runner.contracts.contract import Contract
from atcontract.runner.contracts.expectations import (
    ANSWERS,
    NO_CRASH,
    PAGINATION,
    SERVED,
    may_refuse_the_base,
    of_variant,
    variants_of,
)
from atcontract.runner.contracts.note import Note
from atcontract.runner.contracts.paging import judge_paging
from atcontract.runner.contracts.placeholders import sends_placeholder
from atcontract.runner.contracts.request import RequestData, apply
from atcontract.runner.contracts.safety import REMEDY, need_allowed_endpoint, one_write_only
from atcontract.runner.contracts.sender import Sender
from atcontract.runner.contracts.variants import Variant
from atcontract.runner.evidence import hang_up_in

_REPEATS = 4
_TOO_LARGE = (413, 414, 431)
_NOT_ALLOWED = ("InvalidToken", "AuthMissing", "AuthenticationRequired", "Forbidden")


class EndpointCalls:
    """One run of a contract: the valid base request first, and then each variant of it."""

    def __init__(self, ctx: Context, contract: Contract, note: Note) -> None:
        self._ctx = ctx
        self._contract = contract
        self._note = note
        self._sender = Sender(ctx, contract, note)
        self._root, *self._variants = variants_of(contract, note)
        self._credentials = [each for each in self._variants if each.kind in v.CREDENTIALS]
        self._replies: dict[Variant, Exchange] = {}

    async def run(self) -> None:
        need_allowed_endpoint(self._note, self._ctx.settings)
        try:
            await self._sender.sign_in()
        except Skip:
            await self._try_without_credentials()
            raise
        base = await self._try_the_base()
        try:
            if self._note.effect == "read":
                await self._try_reads(base)
            else:
                await self._try_changes()
        finally:
            self._judge_negatives()

    async def _try_without_credentials(self) -> None:
        """The run cannot sign in, so a refusal proves nothing. Being let in is still a finding."""
        if self._note.effect == "read" or self._note.auth == "admin":
            with suppress(Skip):
                for variant in self._credentials:
                    await self._try_until_answered(variant, None, control=self._credentials[0])
                    if self._replies[variant].ok:
                        self._ctx.expect_refused(variant.id, self._replies[variant], control=None)

    async def _try_the_base(self) -> RequestData:
        ctx, sender, root = self._ctx, self._sender, self._root
        base = await sender.base(root)
        once = one_write_only(self._note, sender.setup.leased)
        if once:
            await self._try_credentials_first(base)
        reply = await self._send_the_base(base)
        if crashed(reply) and not once and self._note.effect in ("read", "write"):
            # One crash among successes is a lesser fault than an endpoint that never works.
            crash = reply
            sender.forget_answers()
            base = await sender.base(root)
            if (reply := await self._send_the_base(base)).ok:
                self._crashed(NO_CRASH, crash)
        self._replies[root] = reply
        if not reply.ok:
            await self._stop_at_refused_base(base, reply)
        ctx.holds(root.id)
        if self._note.must_be_served:
            ctx.holds(SERVED)
        if may_refuse_the_base(self._contract, self._note):
            ctx.holds(ANSWERS)
        return base

    async def _send_the_base(self, base: RequestData) -> Exchange:
        try:
            return await self._sender.send(self._root, base)
        except Hung as hang:
            if self._note.reaches == "mail":
                raise Inconclusive(
                    f"{hang}; it may be waiting behind the run's other mail: raise --timeout"
                ) from None
            actual = f"{hang.why}, while other endpoints answered"
            on = Exchange(hang.request, 0) if hang.request else None
            self._ctx.judge(self._never_works, False, expected="an answer", actual=actual, on=on)
            raise BrokenPrerequisite("needs an answer to a valid request") from None

    async def _try_credentials_first(self, base: RequestData) -> None:
        """While the base is unused. A server that lets one in has had the account's one write."""
        for variant in self._credentials:
            await self._try(variant, base)
            if self._replies[variant].ok:
                self._ctx.expect_refused(variant.id, self._replies[variant], control=None)
                raise Forbidden(f"{variant.id} has already written to the account; {REMEDY}")

    async def _stop_at_refused_base(self, base: RequestData, reply: Exchange) -> NoReturn:
        ctx, note = self._ctx, self._note
        if await ctx.looks_unserved(reply):
            # A service may answer a placeholder just as it answers an unknown method.
            nsid, doubtful = self._contract.nsid, base.guessed and reply.status != 501
            if not note.must_be_served or (doubtful and await ctx.serves(nsid) is not False):
                raise Unserved(nsid)
            ctx.judge(SERVED, False, expected="an endpoint", actual=reply.summary, on=reply)
            raise BrokenPrerequisite("the endpoint is not served")
        self._stop_if_blameless(reply)
        if crashed(reply):
            self._crashed(self._never_works, reply)
        elif not base.guessed:
            ctx.expect_ok(self._root.id, reply)
        got = f"needs a valid request to succeed, but it got {reply.summary}"
        if base.guessed and note.role == "service" and not crashed(reply):
            raise NeedsOption(f"{got}; give real values with --notes")
        raise BrokenPrerequisite(got)

    @property
    def _never_works(self) -> str:
        """The must that an endpoint breaks by crashing or hanging on its plainest request."""
        return ANSWERS if may_refuse_the_base(self._contract, self._note) else self._root.id

    def _stop_if_blameless(self, reply: Exchange) -> None:
        note, account = self._note, self._sender.setup.leased
        if reply.error in UPSTREAM_ERRORS and not crashed(reply):
            raise Inconclusive(f"a service that the server relies on failed: {reply.summary}")
        if reply.error in note.skip_on or reply.status in (*range(300, 400), *_TOO_LARGE):
            raise Skip(f"cannot be tried here: a valid request got {reply.summary}")
        if reply.status in (401, 403) or reply.error in _NOT_ALLOWED:
            if note.auth in ("admin", "token"):
                raise NeedsOption(f"the {note.auth} credential that was given got {reply.summary}")
            if note.role == "service" and note.auth == "none":
                raise NeedsOption(f"needs credentials ({reply.summary}): set its `auth` in --notes")
            if account and not account.created:
                raise Skip(f"the supplied password may not allow this call: {reply.summary}")

    async def _try_reads(self, base: RequestData) -> None:
        ctx, contract, sender = self._ctx, self._contract, self._sender
        if contract.pages:
            first = await sender.send(contract.sampled["limit"], base)
            sender.learned |= {"cursor": cursor} if (cursor := cursor_of(first)) else {}

        async def page() -> None:
            if contract.pages:
                with ctx.attempt(PAGINATION):
                    await judge_paging(ctx, contract, sender.caller, base.params)

        await ctx.gather(*map(self._attempt, self._variants), page())

    async def _try_changes(self) -> None:
        remaining = [variant for variant in self._variants if self._is_due(variant)]
        if self._note.effect == "write" and remaining:
            negatives = [variant for variant in remaining if not variant.kind.valid]
            remaining = [variant for variant in remaining if variant.kind.valid]
            remaining += await self._try_together(negatives)
        # A refused request leaves its base usable. So each invalid variant goes before the valid
        # one that it differs from, which saves building a base for each.
        for variant in sorted(remaining, key=self._order):
            await self._attempt(variant)

    def _is_due(self, variant: Variant) -> bool:
        """Asked before a base is built for the variant, as building one may itself write."""
        with self._ctx.attempt(variant.id):
            self._sender.need_allowed(variant)
            return variant not in self._replies
        return False

    async def _try_together(self, negatives: Sequence[Variant]) -> list[Variant]:
        """Send these at once, and return those that have to be sent again one by one."""
        base = await self._sender.base(self._root)
        await self._ctx.gather(*(self._attempt(variant, base) for variant in negatives))
        sent = [variant for variant in negatives if variant in self._replies]
        refused = [variant for variant in sent if not self._replies[variant].ok]
        # A write that was let through may have made the base stale, which explains any refusal.
        return refused if len(refused) < len(sent) else []

    def _order(self, variant: Variant) -> tuple[list[str], bool]:
        return paths.lineage(self._contract.control(variant).path), variant.kind.valid

    async def _attempt(self, variant: Variant, base: RequestData | None = None) -> None:
        with self._ctx.attempt(variant.id):
            if self._note.effect == "lifecycle":
                await self._try(variant, base)
            else:
                await self._try_until_answered(variant, base, control=self._root)

    async def _try_until_answered(
        self, variant: Variant, base: RequestData | None, control: Variant
    ) -> None:
        """Starting the whole contract again for one lost request would, on a bad link, lose
        another. One that is lost every time, while `control` is answered, crashes the server."""
        sender = self._sender
        for _ in range(_REPEATS + 1):
            try:
                return await self._try(variant, base)
            except (GatewayError, Dropped) as lost:
                sender.forget_answers()
                if lost.request and lost.request.may_repeat:
                    break  # The transport has repeated it.
        await sender.send(control, await sender.base(control))
        try:
            await self._try(variant)
        except (GatewayError, Dropped) as lost:
            if not (hang_up := hang_up_in(lost)):
                raise
            self._crashed(NO_CRASH, hang_up, note=variant.id)
            raise BrokenPrerequisite("the server ends the connection on this request") from None

    async def _try(self, variant: Variant, base: RequestData | None = None) -> None:
        base = base or await self._sender.base(variant)
        if self._repeats_the_base(variant, base):
            self._replies[variant] = self._replies[self._root]
        else:
            self._replies[variant] = await self._sender.send(variant, base)
        if variant.kind.valid:
            self._judge_positive(variant, base, self._replies[variant])

    def _repeats_the_base(self, variant: Variant, base: RequestData) -> bool:
        usual = not any(path in self._note.builds_at for path in paths.lineage(variant.path))
        return usual and variant.kind in v.SAMPLED and apply(self._contract, variant, base) == base

    def _judge_positive(self, variant: Variant, base: RequestData, reply: Exchange) -> None:
        ctx, contract = self._ctx, self._contract
        if reply.error in self._note.skip_on or reply.status in _TOO_LARGE:
            ctx.unevaluated(variant.id, f"cannot be tried here: it got {reply.summary}")
        elif reply.ok or not sends_placeholder(contract, variant, base, self._note.free):
            ctx.expect_ok(variant.id, reply)
        elif reply.error in contract.errors:
            ctx.holds(variant.id)
        elif crashed(reply):
            # The server may refuse a placeholder, so crashing on one breaks no must.
            firm = of_variant(contract, self._note, variant).level == "must"
            self._crashed(NO_CRASH if firm else variant.id, reply)
            ctx.unevaluated(variant.id, f"its placeholder value got {reply.summary}")
        else:
            reason = f"it has a placeholder value, which the server may refuse: {reply.summary}"
            ctx.unevaluated(variant.id, reason)

    def _crashed(self, id: str, reply: Exchange, note: str | None = None) -> None:
        expected = "success or a 4xx"
        self._ctx.judge(id, False, expected=expected, actual=reply.summary, on=reply, note=note)

    def _judge_negatives(self) -> None:
        for variant, reply in self._replies.items():
            if variant.kind.valid:
                continue
            # A router that knows the path only under the other method may answer 501.
            unrouted = variant.kind is v.wrong_method and reply.status == 501
            # Any refusal keeps the must of credentials. A 5xx then breaks it only as a should.
            usual = None if variant.kind in v.CREDENTIALS else range(400, 500)
            with self._ctx.attempt(variant.id):
                self._ctx.expect_refused(
                    variant.id,
                    reply,
                    control=self._replies.get(self._contract.control(variant)),
                    status=501 if unrouted else usual,
                    error=variant.detail.get("name"),
                )
