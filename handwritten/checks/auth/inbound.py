"""Service tokens that arrive at the PDS."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from atcontract.client.endpoints import CREATE_ACCOUNT, GET_SERVICE_AUTH, UPLOAD_BLOB
from atcontract.handwritten.kit.accounts import wrong_then_right
from atcontract.handwritten.kit.did_web import WebDid
from atcontract.handwritten.kit.fixtures import site
from atcontract.handwritten.kit.forgery import forgeries, unsigned
from atcontract.handwritten.kit.migration import audiences, create_for_did, service_did
from atcontract.handwritten.kit.plc import UNKNOWN_DID, Identity, new_identity
from atcontract.handwritten.kit.sessions import (
    NO_METHOD,
    NO_SERVICE,
    service_token,
    unique_text,
    with_token,
)
from atcontract.protocol.jwt import base64url, read_jwt
from atcontract.protocol.keys import PrivateKey
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, divergence, must, should

from . import auth_check

# The expectation, the flaw in words, and a token with the flaw.
_Case = tuple[str, str, str]
_AUD = must("aud", "A service token for another service is refused.", cites="XRPC-41")
_LXM = must("lxm", "A service token for another method is refused.", cites="XRPC-55")
_SIGNATURE = must(
    "signature", "A service token that its issuer's key did not sign is refused.", cites="XRPC-42"
)
_STATUS = should("status", "A refused service token gets status 401 or 403.", cites="XRPC-58")


@auth_check(
    "auth.inbound.upload",
    rationale="A video service uploads for the user with a service token, and others must not.",
    expectations=[
        divergence("accepted", "uploadBlob takes a service token.", cites="reference:video-upload"),
        _AUD,
        _LXM,
        _SIGNATURE,
        _STATUS,
        should("replay", "A service token is refused on its second use.", cites="XRPC-43"),
    ],
    requires=Needs(accounts=["alice"], kind="login", endpoints=[GET_SERVICE_AUTH, UPLOAD_BLOB]),
)
async def upload(ctx: Context) -> None:
    """A service token uploads a blob only if it was made for that."""
    alice = await ctx.account("alice")
    bare, named = audiences(ctx.account_factory)

    async def minted(aud: str, lxm: str = UPLOAD_BLOB) -> str:
        return (await service_token(alice, aud, lxm)).need(str, "token")

    async def send(token: str) -> Exchange:
        return await with_token(alice, token).upload(unique_text().encode(), "text/plain")

    server = bare
    if not (await send(await minted(bare))).ok and (await service_token(alice, named)).ok:
        server = named
    token = await minted(server)
    wrong = [("aud", "another aud", await minted(NO_SERVICE))]
    wrong += [("lxm", "another lxm", await minted(server, NO_METHOD))]
    wrong += [("signature", how, forged) for how, forged in forgeries(token).items()]
    attempts = [(id, how, await send(each)) for id, how, each in wrong]
    control = await send(token)
    for id, how, reply in attempts:
        if ctx.expect_refused(id, reply, control=control, note=f"the token with {how}"):
            ctx.expect("status", reply.status, one_of=[401, 403], on=reply)
    if not control.ok:
        (await send(alice.access_token)).require()
    if ctx.expect_ok("accepted", control):
        ctx.expect_refused("replay", await send(token), control=control)


@auth_check(
    "auth.inbound.create-account",
    mode="lifecycle",
    rationale="This token is the only proof that whoever brings a DID to a server controls it.",
    expectations=[
        _AUD,
        _LXM,
        _SIGNATURE,
        _STATUS,
        must("expired", "A service token whose exp has passed is refused.", cites="XRPC-55"),
        must(
            "kid",
            "A service token signed by another of its issuer's keys is refused.",
            cites="XRPC-42",
        ),
        # The specification calls lxm optional, and also required for XRPC.
        should("no-lxm", "A service token for no method is refused.", cites="XRPC-56"),
        should(
            "malformed",
            "A service token that is no JWT, or that lacks alg or exp, is refused.",
            cites="XRPC-57",
        ),
        should("iss", "A service token whose issuer has no key is refused.", cites="XRPC-57"),
        divergence(
            "typ",
            "A JWT with the typ of a session token is refused as a service token.",
            cites="reference:service-token-typ",
        ),
        should("high-s", "A service token with a high-S signature is refused.", cites="CRYPTO-02"),
        should("both-curves", "Service tokens on k256 and on p256 both work.", cites="CRYPTO-04"),
    ],
    requires=Needs(endpoints=[CREATE_ACCOUNT]),
)
async def create_account(ctx: Context) -> None:
    """An account for an existing DID takes a token that is right in every respect."""
    factory, label_key = ctx.account_factory, PrivateKey.generate()
    first = await new_identity(ctx, atproto_label=label_key.public_key.did_key)
    second = await new_identity(ctx, "p256")
    keyless = {"that is no DID": "atcontract", "that the directory lacks": UNKNOWN_DID}
    if ctx.settings.fixture_url:
        web = WebDid(await ctx.use(site))
        web.publish()
        keyless["whose document has no key"] = web.did

    def flawed(aud: str) -> list[_Case]:
        def token(key: PrivateKey = first.key, **changes: Any) -> str:
            return Identity(first.did, key).service_token(aud, CREATE_ACCOUNT, **changes)

        valid, an_hour_ago = read_jwt(token()), int(time.time()) - 3600
        assert valid
        other_service = f"{service_did(factory)}#atproto_labeler"
        return [
            ("aud", "for another DID", token(aud=NO_SERVICE)),
            ("aud", "for another service of this DID", token(aud=other_service)),
            ("lxm", "for another method", token(lxm=NO_METHOD)),
            ("expired", "an hour old", token(iat=an_hour_ago - 60, exp=an_hour_ago)),
            ("signature", "signed by a stranger", token(PrivateKey.generate())),
            ("signature", "with alg none", unsigned(valid)),
            ("kid", "signed by the label key", token(label_key, header={"kid": "#atproto_label"})),
            *(("iss", f"of an issuer {how}", token(iss=did)) for how, did in keyless.items()),
            # The first that is accepted ends the trial, so the gravest go first.
            ("malformed", "without exp", token(exp=None)),
            ("no-lxm", "without lxm", token(lxm=None)),
            ("malformed", "without alg", token(header={"alg": None})),
            ("malformed", "with a fourth part", f"{token()}.e30"),
            ("typ", "with typ at+jwt", token(header={"typ": "at+jwt"})),
        ]

    # On an identity of its own, as many servers accept it.
    def with_high_s(aud: str) -> list[_Case]:
        signed = second.service_token(aud, CREATE_ACCOUNT).rpartition(".")[0]
        signature = base64url(second.key.sign(signed.encode(), high_s=True))
        return [("high-s", "with a high S", f"{signed}.{signature}")]

    async def try_each(identity: Identity, cases: Callable[[str], list[_Case]]) -> Exchange:
        async def send(token: str | None = None) -> Exchange:
            token = token or identity.service_token(aud, CREATE_ACCOUNT)
            return (await create_for_did(factory, identity.did, token))[0]

        for aud in audiences(factory):
            wrong = {(id, how): partial(send, token) for id, how, token in cases(aud)}
            refusals, control = await wrong_then_right(wrong, send)
            if control.ok:
                break
        for (id, how), reply in refusals.items():
            refused = ctx.expect_refused(id, reply, control=control, note=f"a token {how}")
            # For what is no proper token at all, 400 is as fitting.
            if refused and id not in ("malformed", "iss"):
                ctx.expect("status", reply.status, one_of=[401, 403], on=reply)
        return control

    outcomes = {"k256": await try_each(first, flawed), "p256": await try_each(second, with_high_s)}
    if not any(reply.ok for reply in outcomes.values()):
        raise Skip(f"needs a server that takes existing DIDs; it said {outcomes['k256'].summary}")
    for curve, reply in outcomes.items():
        ctx.expect_ok("both-curves", reply, note=curve)
