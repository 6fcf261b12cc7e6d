"""What holds for every service token, whether a user asked for it or the proxy minted it."""

import re
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeGuard

from atcontract.handwritten.kit.keys import signing_key
from atcontract.handwritten.kit.signatures import form_of
from atcontract.protocol.jwt import Token, read_jwt
from atcontract.protocol.keys import PublicKey
from atcontract.runner.dsl import Context, Exchange, must, should

_CLOCK_TOLERANCE = 30
# The specification suggests a minute, and sets no bound.
_SHORT_LIFE = 10 * 60
# As seconds this is the year 5138, and as milliseconds 1973.
_MILLISECONDS = 10**11

# A server that ignores the rule makes a low S half the time, and 14 of them once in 16,384.
TOKENS_FOR_LOW_S = 14

EXPECTATIONS = [
    must("jwt", "A service token is a JWT whose typ is JWT.", cites="XRPC-31"),
    must("alg", "A service token's alg matches the account's key.", cites="XRPC-30"),
    should("kid", "A service token's kid, if any, is a bare #fragment.", cites="XRPC-32"),
    must("iss", "A service token's iss is the account's DID.", cites="XRPC-33"),
    must("aud", "A service token's aud names the service it is for.", cites="XRPC-34"),
    should("aud-fragment", "A service token's aud keeps the service's #fragment.", cites="XRPC-35"),
    must("lxm", "A service token's lxm is the method it is for.", cites="XRPC-38"),
    must("times", "A service token's iat and exp are whole UNIX seconds.", cites="XRPC-36"),
    should("current", "A service token is valid when issued.", cites=["XRPC-36", "XRPC-51"]),
    should("short-lived", "By default a service token lasts minutes at most.", cites="XRPC-37"),
    must("jti", "Each service token has a jti of its own.", cites="XRPC-39"),
    must("signature", "A service token verifies under the DID document's key.", cites="XRPC-40"),
    must("low-s", "A service token's signature is in low-S form.", cites="CRYPTO-05"),
]


def _is_seconds(value: object) -> TypeGuard[int]:
    return type(value) is int and 0 < value < _MILLISECONDS


@dataclass
class Issuer:
    """Judges the tokens of one account."""

    ctx: Context
    did: str
    key: PublicKey | None = None
    _nonces: list[Any] = field(default_factory=list)

    @classmethod
    async def of(cls, ctx: Context, did: str) -> "Issuer":
        issuer = cls(ctx, did)
        with ctx.attempt("alg", "signature", "low-s"):
            issuer.key = await signing_key(ctx, did)
        return issuer

    def judge(self, token: object, aud: str, lxm: str | None, on: Exchange) -> Token | None:
        ctx, jwt = self.ctx, read_jwt(token)
        if jwt is None:
            ctx.judge("jwt", False, expected="a JWT", actual="something else", on=on)
            return None
        header, claims = jwt.header, jwt.claims
        ctx.expect("jwt", header.get("typ"), equals="JWT", on=on)
        fragment = (re.compile(r"#[^#\s]+").fullmatch, "a fragment such as #atproto")
        ctx.expect("kid", header.get("kid", "#atproto"), satisfies=fragment, on=on)
        ctx.expect("iss", claims.get("iss"), equals=self.did, on=on)
        audiences = list(dict.fromkeys([aud, aud.partition("#")[0]]))
        if ctx.expect("aud", claims.get("aud"), one_of=audiences, on=on) and "#" in aud:
            ctx.expect("aud-fragment", claims.get("aud"), equals=aud, on=on)
        if lxm:
            ctx.expect("lxm", claims.get("lxm"), equals=lxm, on=on)
        nonce = claims.get("jti")
        is_new = isinstance(nonce, str) and nonce != "" and nonce not in self._nonces
        ctx.judge("jti", is_new, expected="a string not seen before", actual=repr(nonce), on=on)
        self._nonces.append(nonce)
        if self.key:
            ctx.expect("alg", header.get("alg"), equals=self.key.jwt_algorithm, on=on)
            form = form_of(partial(self.key.verify, jwt.signed.encode(), jwt.signature))
            if ctx.judge("signature", bool(form), expected="a valid one", actual="invalid", on=on):
                ctx.expect("low-s", form, equals="low-S", on=on)
        now, issued, expires = int(on.received_at), claims.get("iat"), claims.get("exp")
        for name, value in (("iat", issued), ("exp", expires)):
            ctx.expect("times", value, satisfies=(_is_seconds, "UNIX seconds"), on=on, note=name)
        if _is_seconds(issued) and _is_seconds(expires):
            ctx.expect("short-lived", expires - issued, at_most=_SHORT_LIFE, on=on)
            ctx.judge(
                "current",
                issued <= now + _CLOCK_TOLERANCE and expires > now - on.seconds,
                expected=f"a span that holds the present, {now}",
                actual=f"{issued} to {expires}",
                on=on,
                note="other services refuse such tokens: synchronise the server's clock",
            )
        return jwt
