"""DPoP proofs, at each of the three places that take one."""

from collections.abc import Awaitable, Callable, Iterator

from yarl import URL

from atcontract.client.endpoints import GET_SESSION
from atcontract.client.oauth.flow import Flow
from atcontract.client.oauth.jose import Jwt, Key, s256, unique, with_high_s
from atcontract.handwritten.kit.oauth import automated_user, oauth_check, public_clients, user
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
    should("high-s", "A valid proof whose signature has a high S is taken.", cites="OAUTH-67"),
    # RFC 9449 lets a fresh nonce stand in for the time.
    divergence("time", "A proof dated a day off is refused.", cites="reference:dpop-iat"),
]
_DAY = 24 * 60 * 60
# The expectation, the flaw in words, and a flow whose proofs have the flaw.
_Case = tuple[str, str, Flow]
_Send = Callable[[Flow], Awaitable[Exchange]]


def _claiming(flow: Flow, **claims: object) -> Flow:
    return flow.but(proof=lambda proof: proof.claiming(**claims))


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
        yield "claims", f"no {claim}", _claiming(flow, **{claim: None})
    yield "private-key", "jwk has d", headed(jwk=flow.key.private)
    yield "signature", "signed by another key", flow.but(proof=lambda proof: proof.signed_by(Key()))
    yield "method", "htm PUT", _claiming(flow, htm="PUT")
    yield "address", "a longer path", elsewhere(lambda url: url / "more")
    yield "address", "another host", elsewhere(lambda url: url.with_host("atcontract.example.com"))
    yield "nonce", "no nonce", _claiming(flow, nonce=None)
    yield "nonce", "an invented nonce", _claiming(flow, nonce=unique())
    yield "time", "a day old", _claiming(flow, iat=now - _DAY)
    yield "time", "a day ahead", _claiming(flow, iat=now + _DAY)
    yield "single", "two DPoP headers", _with_two_proofs(flow)


async def _expect_only_valid_taken(ctx: Context, flow: Flow, send: _Send, *more: _Case) -> None:
    """Judge `_PROOFS`, sending each faulty proof once."""
    same_jti = _claiming(flow, jti=unique())
    (await send(same_jti)).require()
    ctx.expect_ok("high-s", await send(flow.but(proof=with_high_s)))
    cases = [("replayed", "the same jti", same_jti), *_cases(flow), *more]
    replies = []
    for id, note, faulty in cases:
        # A server that crashes on one flaw is still judged on the others.
        with ctx.attempt(id):
            replies.append((id, note, await send(faulty)))
    # The control comes last: had a refusal ended the session, the later ones would prove nothing.
    control = await send(flow)
    for id, note, reply in replies:
        ctx.expect_refused(id, reply, control=control, note=note)


@oauth_check(
    "oauth.dpop.par-proofs",
    rationale="The proof on a pushed request decides which key the session is bound to.",
    expectations=_PROOFS,
)
async def par_proofs(ctx: Context) -> None:
    """A pushed request with a faulty DPoP proof is refused."""
    flow = (await public_clients(ctx))[0].flow()

    async def push(pushing: Flow) -> Exchange:
        return await pushing.but(state=unique(), verifier=unique()).push()

    await _expect_only_valid_taken(ctx, flow, push)


@oauth_check(
    "oauth.dpop.token-proofs",
    rationale="A public client's proof is all that keeps a stolen refresh token from working.",
    expectations=_PROOFS,
)
async def token_proofs(ctx: Context) -> None:
    """A token request with a faulty DPoP proof is refused."""
    grant = await (await automated_user(ctx)).grant()
    await _expect_only_valid_taken(ctx, grant.flow, grant.refresh)


@oauth_check(
    "oauth.dpop.resource-proofs",
    rationale="The proof is all that keeps a stolen access token from working.",
    expectations=[
        *_PROOFS,
        must("token-hash", "A proof without the token's hash is refused.", cites="OAUTH-75"),
    ],
)
async def resource_proofs(ctx: Context) -> None:
    """A call to the PDS with a faulty DPoP proof is refused."""
    grant = await (await user(ctx)).session(ctx)
    await _expect_only_valid_taken(
        ctx,
        grant.flow,
        lambda flow: grant.app(flow).xrpc.query(GET_SESSION),
        ("token-hash", "no ath", _claiming(grant.flow, ath=None)),
        ("token-hash", "another token's", _claiming(grant.flow, ath=s256(unique()))),
    )
