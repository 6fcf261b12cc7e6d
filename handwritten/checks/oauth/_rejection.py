"""What holds whenever the PDS rejects an access token, be it forged, revoked or expired."""

from atcontract.client.oauth.flow import challenge
from atcontract.runner.dsl import Context, Exchange, should

REJECTION = [
    should("challenge", "Rejecting a token comes with WWW-Authenticate.", cites="OAUTH-99"),
    should("invalid-token", "A rejected token gets a 401 naming invalid_token.", cites="OAUTH-99"),
]


def expect_rejection(ctx: Context, reply: Exchange, case: str) -> None:
    """Judge `REJECTION`, the answer that tells a client to refresh."""
    ctx.expect("challenge", challenge(reply) or None, differs_from=None, on=reply, note=case)
    ctx.expect("invalid-token", reply.status, equals=401, on=reply, note=case)
    if challenge(reply):
        ctx.expect("invalid-token", challenge(reply), contains="invalid_token", on=reply, note=case)
