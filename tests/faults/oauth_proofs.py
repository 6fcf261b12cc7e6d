"""Faults in DPoP, and in how the PDS treats access tokens."""

from atcontract.protocol.jwt import from_base64url
from tests.live.oauth.wire import (
    PAR,
    TOKEN,
    as_owner,
    forgiving,
    refusal,
    remember_owner,
    uses_oauth,
)
from tests.rig import error, fault

SESSION = "server.getSession"
FLAWS = [
    *("type", "algorithm", "claims", "jti-type", "private-key", "signature"),
    *("method", "address", "nonce", "replayed", "time", "single"),
]


@fault({"oauth.dpop.par-proofs": FLAWS}, on=PAR)
async def ignores_the_proof_on_a_push(call):
    call.headers.popall("DPoP", None)


@fault({"oauth.dpop.token-proofs": FLAWS}, on=TOKEN)
async def does_not_validate_proofs_for_tokens(call):
    return await forgiving(call, "invalid_dpop_proof", "use_dpop_nonce")


@fault({"oauth.dpop.resource-proofs": [*FLAWS, "token-hash"]}, on=SESSION)
async def does_not_validate_proofs_for_calls(call):
    return await forgiving(call, "invalid_dpop_proof", "use_dpop_nonce")


@fault(
    {"oauth.dpop.server-nonces": "always", "oauth.dpop.resource-nonces": "always"},
    on=[PAR, TOKEN, SESSION],
    bug="FB-43",
)
async def gives_a_nonce_only_after_the_proof_passes(call):
    reply = await call.forward()
    if b"invalid_dpop_proof" in reply.body:
        del reply.headers["DPoP-Nonce"]


@fault(
    {"oauth.dpop.server-nonces": "exposed", "oauth.dpop.resource-nonces": "exposed"},
    on=[PAR, TOKEN, SESSION],
    bug="FB-43",
)
async def hides_the_nonce_from_scripts(call):
    (await call.forward()).headers.popall("Access-Control-Expose-Headers", None)


@fault(
    {"oauth.dpop.server-nonces": "demand", "oauth.dpop.resource-nonces": "status"},
    on=[PAR, TOKEN, SESSION],
)
async def mixes_up_the_two_demands_for_a_nonce(call):
    reply = await call.forward()
    if b"use_dpop_nonce" in reply.body:
        reply.status = 400 if call.nsid else 401


@fault({"oauth.dpop.resource-nonces": "demand"}, on=SESSION)
async def demands_a_nonce_without_a_challenge(call):
    (await call.forward()).headers.popall("WWW-Authenticate", None)


@fault(
    {f"oauth.dpop.{place}-proofs": "high-s" for place in ("par", "token", "resource")},
    on=[PAR, TOKEN, SESSION],
)
async def verifies_proofs_as_it_does_commits(call):
    signature = from_base64url(call.headers.get("DPoP", "").rpartition(".")[2])
    return refusal("invalid_dpop_proof") if signature[32:33] >= b"\x80" else None


@fault({"oauth.resource.access": "session"}, on=SESSION, bug="FB-48")
async def get_session_takes_only_bearer_tokens(call):
    return error(401, "AuthMissing") if uses_oauth(call) else None


@fault({"oauth.resource.access": ["no-proof", "other-key", "bearer"]}, on="repo.uploadBlob")
async def uploads_need_no_proof(call):
    return await as_owner(call) if "Authorization" in call.headers else None


uploads_need_no_proof.also("server.createAccount")(remember_owner)


@fault({"oauth.resource.access": ["forged", "refresh-token"]}, on=SESSION)
async def takes_any_token(call):
    return await forgiving(call, "invalid_token")


@fault({"oauth.resource.rejection": ["challenge", "invalid-token"]}, on=SESSION, bug="FB-41")
async def rejects_tokens_as_it_does_passwords(call):
    if b"invalid_token" in (await call.forward()).body:
        return error(400, "InvalidToken")
    return None


@fault({"oauth.resource.inactive-account": ["deactivated", "taken-down"]}, on="repo.createRecord")
async def checks_the_status_for_passwords_only(call):
    return await forgiving(call, "AccountDeactivated", "AccountTakedown", "invalid_token")


@fault(
    {f"oauth.dpop.{place}-proofs": "single" for place in ("par", "token", "resource")},
    on=[PAR, TOKEN, SESSION],
)
async def reads_the_first_of_two_proofs(call):
    if proofs := call.headers.getall("DPoP", []):
        call.headers["DPoP"] = proofs[0]


@fault({"oauth.dpop.server-nonces": "retry"}, on=TOKEN)
async def spends_the_refresh_token_before_the_nonce(call):
    token = call.form.get("refresh_token")
    reply = await call.forward()
    if token in call.state:
        return refusal("invalid_grant", like=reply)
    if token and b"use_dpop_nonce" in reply.body:
        call.state[token] = True


@fault(
    {f"oauth.dpop.{place}-proofs": "error-name" for place in ("par", "token", "resource")},
    on=[PAR, TOKEN, SESSION],
)
async def calls_a_bad_proof_a_bad_request(call):
    reply = await call.forward()
    if b"invalid_dpop_proof" in reply.body:
        reply.headers.popall("WWW-Authenticate", None)
        return refusal(like=reply)
