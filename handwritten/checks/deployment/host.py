"""The host's clock and its certificate."""

from atcontract.client.endpoints import GET_SESSION
from atcontract.runner.dsl import Context, Skip, divergence, should

from . import deployment_check

# Half of a service token's usual life.
_CLOCK_TOLERANCE = 30
_HOUR, _DAY = 3600, 86400


@deployment_check(
    "deployment.clock.skew",
    rationale="A wrong clock makes service tokens expire early and revisions lie in the future.",
    expectations=[
        should("close", f"The Date header is within {_CLOCK_TOLERANCE} s of ours.", cites="XRPC-51")
    ],
)
async def clock(ctx: Context) -> None:
    """The server's clock is right."""
    # A refusal, since a cache in front of the server would repeat an old date for a success.
    reply = await ctx.xrpc.query(GET_SESSION, audited=False)
    if reply.date is None:
        raise Skip("the server sends no Date header that can be read")
    ahead = reply.date.timestamp() - reply.received_at
    ctx.judge(
        "close",
        abs(ahead) <= _CLOCK_TOLERANCE + reply.seconds,
        expected=f"within {_CLOCK_TOLERANCE} s",
        actual=f"{abs(ahead):.0f} s {'ahead' if ahead > 0 else 'behind'}",
        note="turn on time synchronisation on the server, or on this machine",
    )


@deployment_check(
    "deployment.tls.https",
    rationale="Passwords and tokens cross the internet with every call.",
    expectations=[should("https", "A public server is reached over HTTPS.", cites="XRPC-50")],
)
async def https(ctx: Context) -> None:
    """A server on the internet uses TLS."""
    if ctx.zone != "public":
        raise Skip("needs a server on the public internet, with TLS")
    scheme = ctx.origin.partition(":")[0]
    ctx.expect("https", scheme, equals="https", on=ctx.description)


@deployment_check(
    "deployment.tls.renewal",
    authority="reference",
    rationale="When the certificate expires, every app and relay loses the server at once.",
    expectations=[
        divergence(
            "in-time",
            "The certificate has two weeks left, or a tenth of its life, as one does that the "
            "reference's installer has Caddy renew.",
            cites="reference:installer-renews-certificate",
        )
    ],
)
async def renewal(ctx: Context) -> None:
    """The certificate is not about to expire."""
    reply = ctx.description
    if reply.certificate_period is None:
        raise Skip("needs a server that is reached over HTTPS")
    start, end = reply.certificate_period
    # Some certificates last only days or hours, and are renewed with a third of that left.
    left, margin = end - reply.received_at, min(14 * _DAY, (end - start) / 10)
    expected = f"over {_duration(margin)} left"
    ctx.judge("in-time", left > margin, expected=expected, actual=_duration(left), on=reply)


def _duration(seconds: float) -> str:
    unit, name = (_DAY, "days") if seconds >= 2 * _DAY else (_HOUR, "hours")
    if seconds < 2 * _HOUR:
        unit, name = 60, "minutes"
    return f"{seconds / unit:.0f} {name}"
