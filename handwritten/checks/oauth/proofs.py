"""DPoP proofs, at each of the three places that take one."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from secrets import randbits

from yarl import URL

from atcontract.client.oauth.flow import Flow, challenge
from atcontract.client.oauth.jose import Jwt, forged, s256, unique, with_high_s
from atcontract.handwritten.kit.oauth import automated_user, oauth_check, user
from atcontract.handwritten.kit.oauth_clients import public_clients
from atcontract.handwritten.kit.oauth_flows import restarting
from atcontract.runner.dsl import Context, Exchange, divergence, must, should

_PROOFS = [
    must("type", "A proof whose typ is not dpop+jwt is refused.", cites="OAUTH-72"),
    must("algorithm", "An unsigned or symmetric proof is refused.", cites="OAUTH-72"),
    must("claims", "A proof that lacks a required claim is refused.", cites="OAUTH-72"),
    must("private-key", "A proof that holds a private key is refused.", cites="OAUTH-72"),
    must("signature", "A proof that its own key did not sign is refused.", cites="OAUTH-73"),
    must("method", "A proof for another method is refused.", cites="OAUTH-74"),
    must("address", "A proof for another path or host is refused.", cites="OAUTH-74"),
    must("nonce", "A proof with no nonce, or an invented one, is refused.", cites="OAUTH-97"),
    must("single", "A request with two DPoP headers is refused.", cites="OAUTH-106"),
    should("replayed", "A proof whose jti was seen before is refused.", cites="OAUTH-71"),
    should("jti-type", "A proof whose jti is no string is refused.", cites="OAUTH-72"),
    should("high-s", "A valid proof whose signature has a high S is taken.", cites="OAUTH-67"),
    # RFC 9449 lets a fresh nonce stand in for the time.
    divergence("time", "A proof dated a day off is refused.", cites="reference:dpop-iat"),
]
# The flaws that have no other fitting error, as a stale or repeated proof has in use_dpop_nonce.
_MALFORMED = {"type", "algorithm", "claims", "private-key", "signature", "method", "address"}
_NAMED = "A refused proof gets the error invalid_dpop_proof."
_DAY = 24 * 60 * 60
# The expectation, the flaw in words, and a flow whose proofs have the flaw.
_Case = tuple[str, str, Flow]
# The expectation, the flaw in words, and the server's answer.
_Answer = tuple[str, str, Exchange]
_Send = Callable[[Flow], Awaitable[Exchange]]


def _with_two_proofs(flow: Flow) -> Flow:
    """Each is valid, so that a server which reads only the first or the last accepts them."""
    second: dict[str, str] = {}

    def add_second(proof: Jwt) -> Jwt:
        second["dpop"] = proof.claiming(jti=unique()).encode()
        return proof

    return flow.but(proof=add_second, headers=second)


def _cases(flow: Flow) -> Iterator[_Case]:
    secret = {"kty": "oct", "k": unique()}
    now = flow.provider.now()

    def headed(**fields: object) -> Flow:
        return flow.but(proof=lambda proof: proof.headed(**fields))

    def elsewhere(move: Callable[[URL], URL]) -> Flow:
        return flow.but(proof=lambda proof: proof.claiming(htu=str(move(URL(proof.claims["htu"])))))

    yield "type", "typ JWT", headed(typ="JWT")
    yield "algorithm", "alg none", headed(alg="none")
    yield "algorithm", "alg HS256", headed(alg="HS256", jwk=secret)
    for claim in ("jti", "htm", "htu", "iat"):
        yield "claims", f"no {claim}", flow.claiming(**{claim: None})
    yield "jti-type", "a number", flow.claiming(jti=randbits(48))
    yield "private-key", "jwk has d", headed(jwk=flow.key.private)
    yield "signature", "signed by another key", flow.but(proof=forged)
    yield "method", "htm PUT", flow.claiming(htm="PUT")
    yield "address", "a longer path", elsewhere(lambda url: url / "more")
    yield "address", "another host", elsewhere(lambda url: url.with_host("atcontract.example.com"))
    yield "address", "no URL", flow.claiming(htu="not a url")
    yield "nonce", "no nonce", flow.claiming(nonce=None)
    yield "nonce", "an invented nonce", flow.claiming(nonce=unique())
    yield "time", "a day old", flow.claiming(iat=now - _DAY)
    yield "time", "a day ahead", flow.claiming(iat=now + _DAY)
    yield "single", "two DPoP headers", _with_two_proofs(flow)


async def _send_each(
    ctx: Context, send: _Send, flow: Flow, *more: _Case
) -> tuple[list[_Answer], Exchange]:
    """Each case with its answer, and the answer to the valid `flow`, which is their control."""
    (await send(same_jti := flow.claiming(jti=unique()))).require()
    replies = []
    for id, flaw, faulty in (("replayed", "the same jti", same_jti), *_cases(flow), *more):
        # A server that crashes on one flaw is still judged on the others.
        with ctx.attempt(id):
            replies.append((id, flaw, await restarting(partial(send, faulty))))
    # The control comes last: had a refusal ended the session, the later ones would prove nothing.
    return replies, await send(flow)


def _expect_refusals(ctx: Context, replies: list[_Answer], control: Exchange) -> None:
    for id, flaw, reply in replies:
        if ctx.expect_refused(id, reply, control=control, note=flaw) and id in _MALFORMED:
            # The PDS names an error in its challenge, and the authorization server in the body.
            named = (challenge(reply) or None) if reply.request.nsid else reply.error
            ctx.expect("error-name", named, contains="invalid_dpop_proof", on=reply)


@oauth_check(
    "oauth.dpop.par-proofs",
    rationale="The proof on a pushed request decides which key the session is bound to.",
    expectations=[
        *_PROOFS,
        # RFC 9449 names the error for the token endpoint and the PDS only.
        divergence("error-name", _NAMED, cites="reference:dpop-error-at-push"),
    ],
)
async def par_proofs(ctx: Context) -> None:
    """A pushed request with a faulty DPoP proof is refused."""
    flow = (await public_clients(ctx))[0].flow()

    async def push(pushing: Flow) -> Exchange:
        return await pushing.again().push()

    replies, control = await _send_each(ctx, push, flow)
    _expect_refusals(ctx, replies, control)
    control.require()
    ctx.expect_ok("high-s", await push(flow.but(proof=with_high_s)))


@oauth_check(
    "oauth.dpop.token-proofs",
    rationale="A public client's proof is all that keeps a stolen refresh token from working.",
    expectations=[*_PROOFS, should("error-name", _NAMED, cites="OAUTH-116")],
)
async def token_proofs(ctx: Context) -> None:
    """A token request with a faulty DPoP proof is refused."""
    grant = await (await automated_user(ctx)).grant()
    flow, refresh = grant.flow, grant.refresh
    replies, control = await _send_each(ctx, refresh, flow)
    _expect_refusals(ctx, replies, control)
    control.require()
    ctx.expect_ok("high-s", await refresh(flow.but(proof=with_high_s)))


@oauth_check(
    "oauth.dpop.resource-proofs",
    rationale="The proof is all that keeps a stolen access token from working.",
    expectations=[
        *_PROOFS,
        must("token-hash", "A proof without the token's hash is refused.", cites="OAUTH-75"),
        should("error-name", _NAMED, cites="OAUTH-117"),
    ],
)
async def resource_proofs(ctx: Context) -> None:
    """A call to the PDS with a faulty DPoP proof is refused."""
    grant = await (await user(ctx)).session(ctx)
    flow, call = grant.flow, grant.get_session
    missing = "token-hash", "no ath", flow.claiming(ath=None)
    wrong = "token-hash", "another token's", flow.claiming(ath=s256(unique()))
    replies, control = await _send_each(ctx, call, flow, missing, wrong)
    _expect_refusals(ctx, replies, control)
    control.require()
    ctx.expect_ok("high-s", await call(flow.but(proof=with_high_s)))
