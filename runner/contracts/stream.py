"""Tries a subscription's variants. A stream refuses by its handshake or by its first frame."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from atcontract.client.errors import BrokenPrerequisite, NoAnswer
from atcontract.client.event import Event
from atcontract.client.exchange import Exchange
from atcontract.client.firehose import Subscription
from atcontract.client.socket import Socket, UpgradeRefused
from atcontract.protocol.validation import Problems, validate_cbor
from atcontract.runner.context import Context
from atcontract.runner.contracts.audit import crashed
from atcontract.runner.contracts.contract import Contract
from atcontract.runner.contracts.expectations import (
    ANSWERS,
    OUTPUT,
    SERVED,
    may_refuse_the_base,
    variants_of,
)
from atcontract.runner.contracts.note import Note, Setup
from atcontract.runner.contracts.request import RequestData, apply
from atcontract.runner.contracts.variants import Variant

_REFUSAL_SECONDS = 1
_ROUND_TRIPS = 4


@dataclass(frozen=True)
class _Opening:
    """How a subscription began: refused, or open and perhaps with a first message."""

    handshake: Exchange
    refusal: str | None = None
    error: object = None
    first: Event | None = None


async def try_stream(ctx: Context, contract: Contract, note: Note) -> None:
    base = await note.build(Setup(ctx, note))
    variants = variants_of(contract, note)
    openings: dict[Variant, _Opening] = {}

    async def attempt(variant: Variant) -> None:
        with ctx.attempt(variant.id):
            openings[variant] = await _open(ctx, contract, variant, base)

    await ctx.gather(*map(attempt, variants))
    plain = openings.get(variants[0])
    if plain is None or plain.refusal:
        # The firehose's own checks judge a PDS whose stream does not open.
        if plain and note.must_be_served and await ctx.serves(contract.nsid) is False:
            actual = plain.handshake.summary
            ctx.judge(SERVED, False, expected="an endpoint", actual=actual, on=plain.handshake)
        elif plain and may_refuse_the_base(contract, note) and crashed(plain.handshake):
            actual, expected = plain.handshake.summary, "an open stream or a 4xx"
            ctx.judge(ANSWERS, False, expected=expected, actual=actual, on=plain.handshake)
        got = plain.refusal if plain else "no answer"
        raise BrokenPrerequisite(f"needs the stream to open, but got {got}")
    if note.must_be_served:
        ctx.holds(SERVED)
    if may_refuse_the_base(contract, note):
        ctx.holds(ANSWERS)
    for variant, opening in openings.items():
        _judge(ctx, contract, variant, opening, openings.get(contract.control(variant)))
        if opening.first and opening.first.type:
            _validate(ctx, contract, note, opening.first, opening.handshake)


def _judge(
    ctx: Context, contract: Contract, variant: Variant, opening: _Opening, control: _Opening | None
) -> None:
    if variant.kind.valid:
        held, expected = not opening.refusal or opening.error in contract.errors, "an open stream"
    elif opening.refusal and (control is None or control.refusal):
        ctx.unevaluated(variant.id, "refused, but so was the same request without the fault")
        return
    else:
        held, expected = bool(opening.refusal) and opening.handshake.status < 500, "a refusal"
    actual = opening.refusal or "an open stream"
    ctx.judge(variant.id, held, expected=expected, actual=actual, on=opening.handshake)


def _validate(
    ctx: Context, contract: Contract, note: Note, frame: Event, handshake: Exchange
) -> None:
    model, short = contract.model("Message"), frame.type or ""
    if model is not None:
        name = contract.nsid + short if short.startswith("#") else short
        result = validate_cbor(model, {**frame.payload, "$type": name})
        left_out = {name for name in note.no_longer_required if name not in frame.payload}
        found = result if isinstance(result, Problems) else []
        problems = Problems(each for each in found if each.path not in left_out)
        actual = f"{short}: {problems}"
        ctx.judge(OUTPUT, not problems, expected="a valid message", actual=actual, on=handshake)


async def _open(ctx: Context, contract: Contract, variant: Variant, base: RequestData) -> _Opening:
    request = apply(contract, variant, base)
    try:
        async with ctx.xrpc.subscribe(contract.nsid, request.params) as socket:
            window = ctx.settings.idle_window
            if not variant.kind.valid:
                # The refusal may be a frame that is slow to come. A sound server ends this wait.
                slow = max(ctx.xrpc.transport.round_trip, socket.handshake.seconds)
                window += min(ctx.settings.timeout, _REFUSAL_SECONDS + _ROUND_TRIPS * slow)
            with suppress(TimeoutError):
                async with asyncio.timeout(window):
                    return await _first_frame(socket)
            return _Opening(socket.handshake)
    except UpgradeRefused as refused:
        return _Opening(refused.exchange, refused.exchange.summary, refused.exchange.error)


async def _first_frame(socket: Socket) -> _Opening:
    # A frame that is too large or cannot be read still shows that the stream opened.
    with suppress(NoAnswer):
        frame = await Subscription(socket).next(None)
        if frame is None:
            return _Opening(socket.handshake, f"a close with the code {socket.close_code}")
        if not frame.is_error:
            return _Opening(socket.handshake, first=frame)
        error = frame.payload.get("error")
        return _Opening(socket.handshake, f"the error frame {error}", error)
    return _Opening(socket.handshake)
