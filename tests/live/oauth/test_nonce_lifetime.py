"""A nonce that is never retired takes five minutes to show, so here the limit is a second."""

from atcontract.handwritten.checks.oauth import expiry
from tests.live.oauth.wire import PAR, claims_of
from tests.rig import fault


def test_a_nonce_that_is_replaced_but_never_refused(rig, monkeypatch):
    monkeypatch.setattr(expiry, "_NONCE_LIFETIME", 1)
    monkeypatch.setattr(expiry, "_MARGIN", 0)

    @fault({}, on=PAR)
    async def keeps_old_nonces(call):
        """The real nonce stays good for minutes. The third request for one is told of another."""
        reply = await call.forward()
        if "nonce" not in claims_of(call.headers["DPoP"]):
            call.state["asked"] = call.state.get("asked", 0) + 1
            if call.state["asked"] == 3:
                reply.headers["DPoP-Nonce"] = "replaced"

    result = rig.run(keeps_old_nonces, mode="mutate", only="oauth.expiry.nonce").results[0]
    assert [each.held for each in result.expectations] == [True, True, False]
