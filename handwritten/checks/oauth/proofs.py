"""DPoP proofs, at each of the three places that take one."""

from collections.abc import Awaitable, Callable, Iterator

from yarl import URL

from atcontract.client.endpoints import GET_SESSION
from atcontract.client.oauth.flow import Flow
from atcontract.client.oauth.jose import Key, Tamper, s256, unique, untouched, with_high_s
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
    should("replayed", "A proof whose jti was seen before is refused.", cites="OAUTH-71"),
    must("high-s", "A valid proof whose signature has a high S is taken.", cites="OAUTH-67"),
    # RFC 9449 lets a fresh nonce stand in for the time.
    divergence("time", "A proof dated a day off is refused.", cites="reference:dpop-iat"),
]
_DAY = 24 * 60 * 60
# The expectation, the flaw in words, and the flaw.
_Case = tuple[str, str, Tamper]
_Send = Callable[[Tamper], Awaitable[Exchange]]


def _claiming(**claims: object) -> Tamper:
    return lambda proof: proof.claiming(**claims)


def _cases(flow: Flow) -> Iterator[_Case]:
    secret = {"kty": "oct", "k": unique()}
    now = flow.provider.now()

    def elsewhere(move: Callable[[URL], URL]) -> Tamper:
        return lambda proof: proof.claiming(htu=str(move(URL(proof.claims["htu"]))))

    yield "type", "typ JWT", lambda proof: proof.headed(typ="JWT")
    yield "algorithm", "alg none", lambda proof: proof.headed(alg="none")
    yield "algorithm", "alg HS256", lambda proof: proof.headed(alg="HS256", jwk=secret)
    for claim in ("jti", "htm", "htu", "iat"):
        yield "claims", f"no {claim}", _claiming(**{claim: None})
    yield "private-key", "jwk has d", lambda proof: proof.headed(jwk=flow.key.private)
    yield "signature", "signed by another key", lambda proof: proof.signed_by(Key())
    yield "method", "htm PUT", _claiming(htm="PUT")
    yield "address", "a longer path", elsewhere(lambda url: url / "more")
    yield "address", "another host", elsewhere(lambda url: url.with_host("atcontract.example.com"))
    yield "nonce", "no nonce", _claiming(nonce=None)
    yield "nonce", "an invented nonce", _claiming(nonce=unique())
    yield "time", "a day old", _claiming(iat=now - _DAY)
    yield "time", "a day ahead", _claiming(iat=now + _DAY)


async def _expect_only_valid_taken(ctx: Context, send: _Send, cases: list[_Case]) -> None:
    """Judge `_PROOFS`, sending each of the faulty `cases` once."""
    same_jti = _claiming(jti=unique())
    (await send(same_jti)).require()
    ctx.expect_ok("high-s", await send(with_high_s))
    cases = [("replayed", "the same jti", same_jti), *cases]
    replies = [(id, note, await send(tamper)) for id, note, tamper in cases]
    # The control comes last: had a refusal ended the session, the later ones would prove nothing.
    control = await send(untouched)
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

    async def push(tamper: Tamper) -> Exchange:
        return await flow.but(proof=tamper, state=unique(), verifier=unique()).push()

    await _expect_only_valid_taken(ctx, push, [*_cases(flow)])


@oauth_check(
    "oauth.dpop.token-proofs",
    rationale="A public client's proof is all that keeps a stolen refresh token from working.",
    expectations=_PROOFS,
)
async def token_proofs(ctx: Context) -> None:
    """A token request with a faulty DPoP proof is refused."""
    grant = await (await automated_user(ctx)).grant()

    async def refresh(tamper: Tamper) -> Exchange:
        return await grant.refresh(grant.flow.but(proof=tamper))

    await _expect_only_valid_taken(ctx, refresh, [*_cases(grant.flow)])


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

    async def call(tamper: Tamper) -> Exchange:
        return await grant.app(grant.flow.but(proof=tamper)).xrpc.query(GET_SESSION)

    hashes: list[_Case] = [
        ("token-hash", "no ath", _claiming(ath=None)),
        ("token-hash", "another token's", _claiming(ath=s256(unique()))),
    ]
    await _expect_only_valid_taken(ctx, call, [*_cases(grant.flow), *hashes])
