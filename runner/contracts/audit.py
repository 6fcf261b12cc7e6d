"""Holds each answer of an endpoint to its lexicon, whichever check asked for it."""

from contextvars import ContextVar
from fnmatch import fnmatchcase

from atcontract.client.envelope import envelope_problem
from atcontract.client.exchange import Exchange
from atcontract.protocol.validation import Problems, validate_json
from atcontract.runner.context import Context
from atcontract.runner.contracts.contract import JSON, Contract
from atcontract.runner.contracts.expectations import CONTENT_TYPE, ENVELOPE, NO_CRASH, OUTPUT
from atcontract.runner.contracts.variants import Variant

UPSTREAM_ERRORS = ("UpstreamFailure", "UpstreamTimeout")

# The variant being sent. Its own expectation reports a 500, and the acceptance of an invalid one,
# so the audit judges neither answer.
sent_variant: ContextVar[Variant | None] = ContextVar("sent_variant", default=None)


def crashed(reply: Exchange) -> bool:
    """A hang-up, or a 5xx of the server's own: not a gateway's, another service's, or a 501."""
    elsewhere = reply.from_gateway or reply.error in UPSTREAM_ERRORS
    return reply.status in (0, 500) or (reply.status > 501 and not elsewhere)


def audit(contract: Contract, ctx: Context, reply: Exchange) -> None:
    # An answer to any other method may come from the router, rather than from the endpoint.
    if reply.status and reply.request.method != ("GET" if contract.type == "query" else "POST"):
        return
    variant = sent_variant.get()
    if reply.ok and variant and not variant.kind.valid:
        return
    if reply.ok or (crashed(reply) and not variant):
        ctx.judge(NO_CRASH, reply.ok, expected="success or a 4xx", actual=reply.summary, on=reply)
    if reply.ok and contract.output:
        _success(contract, ctx, reply, contract.output)
    elif reply.status >= 400 and not reply.truncated:
        _refusal(contract, ctx, reply)


def _success(contract: Contract, ctx: Context, reply: Exchange, encoding: str) -> None:
    declared = reply.media_type
    typed = fnmatchcase(declared, encoding.partition(";")[0].lower())
    ctx.judge(CONTENT_TYPE, typed, expected=encoding, actual=declared or "none", on=reply)
    if encoding != JSON or reply.truncated:
        return
    model = contract.model("Output")
    result = model and reply.json is not None and validate_json(model, reply.json)
    problems = str(result) if isinstance(result, Problems) else ""
    problems = "the body is not JSON" if reply.json is None else problems
    ctx.judge(OUTPUT, not problems, expected="the lexicon's output", actual=problems, on=reply)


def _refusal(contract: Contract, ctx: Context, reply: Exchange) -> None:
    if problem := envelope_problem(reply):
        expected = 'application/json such as {"error": "InvalidRequest", "message": "…"}'
        ctx.judge(ENVELOPE, False, expected=expected, actual=problem[1], on=reply)
    elif ctx.has_held(contract.sampled[""].id):
        # Otherwise a server that refuses everything in the right form would pass.
        ctx.holds(ENVELOPE)
