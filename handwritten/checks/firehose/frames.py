"""The connection, the framing, and the sequence numbers."""

import time
from contextlib import suppress

from yarl import URL

from atcontract.client.endpoints import DESCRIBE_SERVER, SUBSCRIBE_REPOS
from atcontract.client.errors import GatewayError
from atcontract.client.event import Event
from atcontract.client.firehose import Subscription, subscribe
from atcontract.client.socket import UpgradeRefused
from atcontract.handwritten.checks.firehose.rules import event_check, stream_check
from atcontract.handwritten.kit.capture import Capture, far_future, listen, newest, take
from atcontract.handwritten.kit.events import EventContext
from atcontract.handwritten.kit.stream import MAX_SEQ
from atcontract.protocol.frames import Frame, encode_frame
from atcontract.protocol.limits import LimitError
from atcontract.runner.dsl import Context, NoAnswer, Skip, check, must, should

_SEQUENCED = ("#commit", "#sync", "#identity", "#account")
# Seconds between looks for a pong, which is no event.
_PONG_POLL = 0.02
_PROBLEMS = {"STREAM-05": "two-objects", "STREAM-06": "op", "STREAM-07": "short-type"}


@check(
    "firehose.connection.opens",
    tier=2,
    rationale="Relays learn of every write through this one WebSocket. Without it nothing "
    "federates; a reverse proxy that drops the Upgrade header is the usual cause.",
    expectations=[
        must(
            "upgrades",
            "subscribeRepos accepts a WebSocket with no credentials.",
            cites="SYNC-08",
            kind="no WebSocket",
        ),
        should("default-port", "A public stream is offered on port 443.", cites="STREAM-04"),
    ],
)
async def opens(ctx: Context) -> None:
    """The firehose accepts subscribers."""
    expected = "101 Switching Protocols"
    try:
        async with subscribe(ctx.xrpc) as subscription:
            handshake = subscription.socket.handshake
    except UpgradeRefused as refusal:
        reply = refusal.exchange
        note = "a reverse proxy has to pass on the Upgrade and Connection headers"
        ctx.judge("upgrades", False, expected=expected, actual=reply.summary, on=reply, note=note)
        return
    except (NoAnswer, GatewayError) as problem:
        # Only a server that answers other requests can be blamed for this one.
        await ctx.xrpc.query(DESCRIBE_SERVER)
        ctx.judge("upgrades", False, expected=expected, actual=str(problem))
        return
    ctx.holds("upgrades")
    # Cleartext is a finding about the whole server, in tier 0.
    origin = URL(ctx.origin)
    if ctx.zone == "public" and origin.scheme == "https":
        ctx.expect("default-port", origin.port, equals=443, on=handshake)
    else:
        ctx.unevaluated("default-port", "the server is not on a public HTTPS address")


@stream_check(
    "firehose.connection.plain-requests",
    rationale="The status tells an operator that the request, not the stream, is at fault.",
    expectations=[
        should(
            "upgrade-required", "A GET to the stream without Upgrade gets 426.", cites="STREAM-02"
        ),
        should("method-not-allowed", "A POST to the stream gets 405.", cites="STREAM-01"),
        should("error-body", "The stream refuses HTTP with an XRPC error body.", cites="STREAM-03"),
    ],
)
async def plain_requests(ctx: Context) -> None:
    """Plain HTTP requests to the stream are turned away with the right status."""
    for method, id, status in (
        ("GET", "upgrade-required", 426),
        ("POST", "method-not-allowed", 405),
    ):
        if method == "POST" and not ctx.allows("mutate"):
            ctx.unevaluated(id, "needs --mode mutate")
            return
        reply = await ctx.fetch(method, f"/xrpc/{SUBSCRIBE_REPOS}", audited=False)
        ctx.expect(id, reply.status, equals=status, on=reply)
        if not reply.ok:
            named = reply.error is not None
            ctx.judge("error-body", named, expected="JSON with an error name", actual=reply.text)


@stream_check(
    "firehose.connection.ignores-input",
    rationale="Some clients send keep-alive messages, and would be cut off each time.",
    expectations=[should("stays-open", "Frames from a subscriber are ignored.", cites="STREAM-12")],
)
async def ignores_input(ctx: Context) -> None:
    """The stream carries on when a subscriber sends something."""

    async def send_and_read(subscription: Subscription) -> Capture:
        with suppress(NoAnswer):
            await subscription.socket.send(encode_frame(Frame({"op": 1, "t": "#hello"}, {})))
            await subscription.socket.send("hello")
        return await take(ctx, subscription, "brief")

    async def expect_open() -> None:
        received = await listen(ctx, None, send_and_read)
        if received.cut_off and (await ctx.use(newest)).cut_off:
            raise Skip("the server also cuts off a subscriber that sends nothing")
        if received.error:
            # It may be about something else, such as a burst of events.
            received = await listen(ctx, None, send_and_read)
        expected, on = "an open stream", received.handshake
        ctx.judge(
            "stays-open", not received.cut_off, expected=expected, actual=received.ending, on=on
        )

    await ctx.gather(expect_open(), ctx.use(newest))


@stream_check(
    "firehose.connection.keep-alive",
    rationale="A relay pings a quiet server, and drops it when no pong comes. A server that never "
    "reads from its subscribers is cut off whenever nobody posts.",
    expectations=[should("pong", "A ping on the stream gets a pong.", cites="STREAM-23")],
)
async def keep_alive(ctx: Context) -> None:
    """The stream answers a subscriber's pings."""
    pongs = 0

    async def ping(subscription: Subscription) -> Capture:
        nonlocal pongs
        socket, give_up_at = subscription.socket, time.monotonic() + ctx.settings.timeout / 5
        with suppress(NoAnswer):
            await socket.ping()
        while not (socket.pongs or subscription.ended) and time.monotonic() < give_up_at:
            await subscription.next(_PONG_POLL)
        # It may only be late.
        captured = (
            Capture(socket.handshake) if socket.pongs else await take(ctx, subscription, "brief")
        )
        pongs += socket.pongs
        return captured

    received = await listen(ctx, None, ping)
    if not pongs and received.ended and (await ctx.use(newest)).cut_off:
        raise Skip("the server also cuts off a subscriber that sends nothing")
    actual = "a closed connection" if received.ended else "no pong"
    ctx.judge("pong", pongs > 0, expected="a pong", actual=actual, on=received.handshake)


@event_check(
    "firehose.frame.encoding",
    # For an error frame.
    far_future,
    rationale="A consumer drops the whole connection at the first frame that it cannot decode.",
    expectations=[
        must(
            "two-objects",
            "A frame is binary, and holds a header and a payload in canonical CBOR.",
            cites="STREAM-05",
        ),
        must("op", "A frame's op is 1 for a message and -1 for an error.", cites="STREAM-06"),
        must("short-type", "A message's t is a fragment such as #commit.", cites="STREAM-07"),
        should("no-type-field", "A frame's payload leaves out $type.", cites="STREAM-11"),
        should("error-header", "An error frame's header has no t.", cites="STREAM-08"),
        must(
            "error-payload",
            "An error frame has a bare name, and any message is text.",
            cites="STREAM-09",
        ),
    ],
)
def encoding(ctx: EventContext, event: Event) -> None:
    """Every frame is a well-formed header and payload."""
    if isinstance(event.problem, LimitError):
        raise event.problem
    if event.problem:
        actual = f"{event.problem}; it starts {event.data[:48].hex()}"
        ctx.judge(_PROBLEMS[event.problem.rule], False, "a frame that decodes", actual)
        return
    ctx.check.holds("two-objects")
    # Consumers ignore an unknown op, which is harmless unless the frame was meant for them.
    if event.header.get("t") in _SEQUENCED or "error" in event.payload:
        ctx.expect("op", event.header["op"], equals=1 if event.seq else -1)
    if event.is_error:
        ctx.expect("error-header", event.header, lacks="t")
        name, message = event.get("error", str), event.payload.get("message", "")
        sound = name and not {*"#. "} & {*name} and isinstance(message, str)
        ctx.judge("error-payload", sound, "a name such as FutureCursor", repr(event.payload))
    elif event.type is not None:
        ctx.expect("short-type", event.type, satisfies=(lambda t: t[:1] == "#", "a #fragment"))
        ctx.expect("no-type-field", event.payload.get("$type"), "$type", equals=None)


@event_check(
    "firehose.seq.rising",
    rationale="Consumers resume from the last number they saw, and drop a stream that repeats one.",
    expectations=[
        must("rises", "Each seq is positive, and above the one before.", cites="STREAM-14"),
        should("safe-integer", "Each seq is below 2^53.", cites="STREAM-15"),
    ],
)
def rising(ctx: EventContext, event: Event) -> None:
    """Sequence numbers only ever rise."""
    if event.seq is not None and event.type in _SEQUENCED:
        ctx.expect("rises", event.seq, above=max(ctx.memory.get("seq", 0), 0))
        ctx.expect("safe-integer", event.seq, at_most=MAX_SEQ)
        ctx.memory["seq"] = event.seq
