"""Service tokens that arrive at the PDS."""

import time

from atcontract.client.endpoints import CREATE_ACCOUNT, GET_SERVICE_AUTH, UPLOAD_BLOB
from atcontract.handwritten.kit.forgery import forgeries, unsigned
from atcontract.handwritten.kit.migration import create_for_did, service_did
from atcontract.handwritten.kit.plc import Identity, new_identity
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

_AUD = must("aud", "A service token for another service is refused.", cites="XRPC-41")
_LXM = must("lxm", "A service token for another method is refused.", cites="XRPC-55")
_SIGNATURE = must(
    "signature", "A service token that its issuer's key did not sign is refused.", cites="XRPC-42"
)


@auth_check(
    "auth.inbound.upload",
    rationale="A video service uploads for the user with a service token, and others must not.",
    expectations=[
        divergence("accepted", "uploadBlob takes a service token.", cites="reference:video-upload"),
        _AUD,
        _LXM,
        _SIGNATURE,
        should("replay", "A service token is refused on its second use.", cites="XRPC-43"),
    ],
    requires=Needs(accounts=["alice"], endpoints=[GET_SERVICE_AUTH, UPLOAD_BLOB]),
)
async def upload(ctx: Context) -> None:
    """A service token uploads a blob only if it was made for that."""
    alice = await ctx.account("alice")
    server = service_did(ctx.account_factory)

    async def minted(aud: str = server, lxm: str = UPLOAD_BLOB) -> str:
        return (await service_token(alice, aud, lxm)).need(str, "token")

    async def send(token: str) -> Exchange:
        return await with_token(alice, token).upload(unique_text().encode(), "text/plain")

    token = await minted()
    wrong = [("aud", "another aud", await minted(aud=NO_SERVICE))]
    wrong += [("lxm", "another lxm", await minted(lxm=NO_METHOD))]
    wrong += [("signature", how, forged) for how, forged in forgeries(token).items()]
    attempts = [(id, how, await send(each)) for id, how, each in wrong]
    control = await send(token)
    for id, how, reply in attempts:
        ctx.expect_refused(id, reply, control=control, note=f"the token with {how}")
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
        must("expired", "A service token whose exp has passed is refused.", cites="XRPC-55"),
        should("high-s", "A service token with a high-S signature is refused.", cites="CRYPTO-02"),
        should("both-curves", "Service tokens on k256 and on p256 both work.", cites="CRYPTO-04"),
    ],
    requires=Needs(endpoints=[CREATE_ACCOUNT]),
)
async def create_account(ctx: Context) -> None:
    """An account for an existing DID takes a token that is right in every respect."""
    factory = ctx.account_factory
    server = service_did(factory)

    def token(identity: Identity, **claims: object) -> str:
        return identity.service_token(server, CREATE_ACCOUNT, **claims)

    async def try_each(identity: Identity, wrong: list[tuple[str, str]]) -> Exchange:
        """A DID can be claimed once, so the right token goes last. Returns the last answer."""
        refused = []
        for id, each in [*wrong, ("", token(identity))]:
            last, _ = await create_for_did(factory, identity.did, each)
            if id:
                refused.append((id, last))
            if last.ok:
                break
        for id, reply in refused:
            ctx.expect_refused(id, reply, control=last)
        return last

    first, second = await new_identity(ctx), await new_identity(ctx, "p256")
    an_hour_ago = int(time.time()) - 3600
    valid, on_p256 = read_jwt(token(first)), token(second).rpartition(".")[0]
    assert valid
    wrong = [
        ("aud", token(first, aud=NO_SERVICE)),
        ("lxm", token(first, lxm=NO_METHOD)),
        ("expired", token(first, iat=an_hour_ago - 60, exp=an_hour_ago)),
        ("signature", token(Identity(first.did, PrivateKey.generate()))),
        ("signature", unsigned(valid)),
    ]
    # On an identity of its own, as many servers accept it.
    high_s = f"{on_p256}.{base64url(second.key.sign(on_p256.encode(), high_s=True))}"
    outcomes = {
        "k256": await try_each(first, wrong),
        "p256": await try_each(second, [("high-s", high_s)]),
    }
    if not any(reply.ok for reply in outcomes.values()):
        raise Skip(f"needs a server that takes existing DIDs; it said {outcomes['k256'].summary}")
    for curve, reply in outcomes.items():
        ctx.expect_ok("both-curves", reply, note=curve)
