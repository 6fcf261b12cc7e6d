"""A did:plc whose keys the run holds, so that it can play the host that an account comes from."""

import secrets
import time
from base64 import b32encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from atcontract.client.identity import document_url
from atcontract.handwritten.kit.accounts import bystander
from atcontract.protocol import cbor
from atcontract.protocol.cid import Cid
from atcontract.protocol.jwt import base64url, write_jwt
from atcontract.protocol.keys import CurveName, PrivateKey
from atcontract.runner.dsl import Context, NeedsOption, Skip, fixture

# Reserved, so that nobody who reads the DID document is sent to a real server.
FORMER_HOST = "https://pds.example.com"
# Valid in form, but the hash of no operation.
UNKNOWN_DID = f"did:plc:{'a' * 24}"
OPERATION_FIELDS = ("rotationKeys", "alsoKnownAs", "verificationMethods", "services")


@fixture()
async def directory(ctx: Context) -> str:
    """The PLC directory, once it is seen to be the one where the target registers accounts."""
    account = await ctx.use(bystander)
    url = document_url(account.did, ctx.directory)
    if not account.did.startswith("did:plc:") or not (await ctx.fetch("GET", url)).ok:
        raise NeedsOption(
            "needs the PLC directory that this server registers DIDs in: give --plc-url"
        )
    return url.rpartition("/")[0]


@dataclass(frozen=True)
class Identity:
    """A DID, and the key with which the run controls it."""

    did: str
    # The signing key, and for a did:plc the rotation key too.
    key: PrivateKey = field(repr=False)

    def service_token(
        self, audience: str, method: str, header: Mapping[str, Any] | None = None, **claims: Any
    ) -> str:
        """`header` and `claims` replace the valid fields, and None leaves one out."""
        now = int(time.time())
        valid = {"iss": self.did, "aud": audience, "lxm": method, "iat": now, "exp": now + 60}
        merged = {**valid, "jti": secrets.token_hex(16), **claims}
        usual = {"typ": "JWT", "alg": self.key.public_key.jwt_algorithm}
        return write_jwt({**usual, **(header or {})}, merged, self.key.sign)


async def _writable_directory(ctx: Context) -> str:
    if not ctx.settings.plc_url:
        raise NeedsOption(
            "needs to register a DID, and writes only to a PLC directory that you name: "
            "give --plc-url, even for the public one"
        )
    return await ctx.use(directory)


async def new_identity(ctx: Context, curve: CurveName = "k256", **other_keys: str) -> Identity:
    """Register a DID that no server hosts yet. Like any did:plc, it is permanent."""
    url, key = await _writable_directory(ctx), PrivateKey.generate(curve)
    await ctx.account_factory.permit()
    genesis = _signed(
        key,
        None,
        {
            "rotationKeys": [key.public_key.did_key],
            "alsoKnownAs": [],
            "verificationMethods": {"atproto": key.public_key.did_key, **other_keys},
            "services": {
                "atproto_pds": {"type": "AtprotoPersonalDataServer", "endpoint": FORMER_HOST}
            },
        },
    )
    did = "did:plc:" + b32encode(sha256(cbor.encode(genesis)).digest()).decode().lower()[:24]
    (await ctx.fetch("POST", f"{url}/{did}", json=genesis)).require()
    return Identity(did, key)


async def latest_operation(ctx: Context, did: str) -> dict[str, Any]:
    reply = await ctx.fetch("GET", f"{await ctx.use(directory)}/{did}/log/last")
    for name in OPERATION_FIELDS:
        reply.need(list if name in ("rotationKeys", "alsoKnownAs") else dict, name)
    return reply.need(dict)


async def next_operation(
    ctx: Context, did: str, rotation_key: PrivateKey, changes: Mapping[str, Any]
) -> dict[str, Any]:
    """The operation that follows the DID's latest, signed but not submitted."""
    latest = await latest_operation(ctx, did)
    content = {name: changes.get(name, latest.get(name)) for name in OPERATION_FIELDS}
    return _signed(rotation_key, latest, content)


async def take_over(ctx: Context, identity: Identity) -> None:
    """With a recovery key, make that the DID's signing key too, as one whose host is gone does."""
    url, key = await _writable_directory(ctx), identity.key.public_key.did_key
    if key not in (await latest_operation(ctx, identity.did))["rotationKeys"]:
        raise Skip("needs a server that honours recoveryKey at signup")
    methods = {"atproto": key}
    operation = await next_operation(
        ctx, identity.did, identity.key, {"verificationMethods": methods}
    )
    (await ctx.fetch("POST", f"{url}/{identity.did}", json=operation)).require()


async def tombstone(ctx: Context, identity: Identity) -> None:
    """End the DID for good."""
    url, latest = await _writable_directory(ctx), await latest_operation(ctx, identity.did)
    operation = _signed(identity.key, latest, {"type": "plc_tombstone"})
    (await ctx.fetch("POST", f"{url}/{identity.did}", json=operation)).require()


def _signed(
    key: PrivateKey, previous: Mapping[str, Any] | None, content: Mapping[str, Any]
) -> dict[str, Any]:
    link = str(Cid.for_cbor(cbor.encode(previous))) if previous else None
    operation = {"type": "plc_operation", **content, "prev": link}
    return {**operation, "sig": base64url(key.sign(cbor.encode(operation)))}
