"""A nonce or code that never expires takes minutes to show, so here the limits are a second."""

import time

from atcontract.handwritten.checks.oauth import expiry
from tests.live.oauth.wire import PAR, claims_of, refusal
from tests.rig import Reply, fault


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
    assert [each.held for each in result.expectations] == [True, True, False, None]


def test_nonces_that_move_on_only_when_the_server_is_called(rig, monkeypatch):
    """pegasus@1286590"""
    monkeypatch.setattr(expiry, "_NONCE_LIFETIME", 1)
    monkeypatch.setattr(expiry, "_MARGIN", 0.2)

    @fault({}, on=PAR)
    async def moves_one_step_a_request(call):
        state, nonce = call.state, claims_of(call.headers["DPoP"]).get("nonce", "-9")
        if time.time() - state.setdefault("moved", time.time()) > 0.4:
            state |= {"step": state.get("step", 0) + 1, "moved": time.time()}
        step = state.get("step", 0)
        taken = Reply(201, {"request_uri": "urn:pushed", "expires_in": 60})
        reply = taken if int(nonce) >= step - 1 else refusal("use_dpop_nonce")
        reply.headers["DPoP-Nonce"] = str(step)
        return reply

    result = rig.run(moves_one_step_a_request, mode="mutate", only="oauth.expiry.nonce").results[0]
    assert (result["expires"].held, result["idle"].held) == (True, False)


def test_a_code_that_outlasts_the_limit(rig, monkeypatch):
    monkeypatch.setattr(expiry, "_CODE_LIFETIME", 1)
    monkeypatch.setattr(expiry, "_MARGIN", 0)
    report = rig.run(mode="mutate", only="oauth.expiry.code", allow_slow=True)
    assert report["oauth.expiry.code"]["refused"].held is False
