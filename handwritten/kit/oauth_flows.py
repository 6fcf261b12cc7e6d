"""Taking a flow as far as the server lets it go, and judging whether it led to tokens."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from atcontract.client.errors import Dropped, GatewayError
from atcontract.client.oauth.browser import Callback, Declined
from atcontract.client.oauth.flow import Flow
from atcontract.client.oauth.person import Approve
from atcontract.runner.dsl import (
    BrokenPrerequisite,
    Context,
    Exchange,
    Skip,
)

T = TypeVar("T")


@dataclass
class FlowOutcome:
    """How far a flow got."""

    flow: Flow
    # Why it ended before the token request, if it did.
    stopped: Skip | None = None
    callback: Callback | None = None
    last: Exchange | None = None
    # The end of a valid flow by the same user.
    control: Exchange | None = None
    pushed: bool = True

    @property
    def granted(self) -> bool:
        return not self.stopped and bool(self.last and self.last.ok)

    @property
    def code(self) -> str:
        if not (self.callback and (code := self.callback.get("code"))):
            raise self.stopped or Skip("the flow led to no code")
        return code

    @property
    def tokens(self) -> Exchange:
        if self.stopped or not self.last:
            raise self.stopped or Skip("the flow made no token request")
        return self.last


async def restarting(steps: Callable[[], Awaitable[T]]) -> T:
    """Begin again when a gateway or the link loses one of the steps. The runner would repeat the
    whole check, and one that signs in a dozen times never gets through a bad link that way."""
    for _ in range(3):
        with suppress(GatewayError, Dropped):
            return await steps()
    return await steps()


async def attempt(
    flow: Flow, approve: Approve, url: str | None = None, *, redeem: bool = True, **fields: Any
) -> FlowOutcome:
    """Push with these fields, or start at `url`, and go on for as long as the server does."""
    if url is None:
        if not (pushed := await flow.push(**fields)).ok:
            refused = Skip(f"the server refuses {flow.client.scope!r}: {pushed.summary}")
            return FlowOutcome(flow, refused, last=pushed, pushed=False)
        url = flow.page_url(pushed)
    try:
        callback = await approve(url)
    except Declined as declined:
        return FlowOutcome(flow, declined, last=declined.reply)
    if not (code := callback.get("code")):
        stopped = BrokenPrerequisite(f"needs a code, but the client got {callback.get('error')}")
        return FlowOutcome(flow, stopped, callback, callback.reply)
    return FlowOutcome(flow, None, callback, await flow.redeem(code) if redeem else None)


def expect_grant(ctx: Context, id: str, tried: FlowOutcome, note: str | None = None) -> bool:
    on = tried.last
    return ctx.judge(id, tried.granted, expected="tokens", actual="a refusal", on=on, note=note)


def expect_no_grant(ctx: Context, id: str, tried: FlowOutcome) -> None:
    """Any step may refuse, but none may crash."""
    if tried.last and tried.last.status >= 500:
        ctx.expect_refused(id, tried.last, control=tried.control)
    else:
        ctx.judge(id, not tried.granted, expected="a refusal", actual="tokens", on=tried.last)
