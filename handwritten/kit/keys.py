"""An account's DID document and signing keys, for the checks that verify signatures."""

from typing import Any

from atcontract.client.identity import document_url, resolve_did, signing_key_in
from atcontract.handwritten.kit.accounts import describe_repo
from atcontract.protocol.keys import PublicKey
from atcontract.runner.dsl import BrokenPrerequisite, Context, Inconclusive, Skip


async def did_document(ctx: Context, did: str) -> dict[str, Any]:
    """From the directory, or the server's own copy where the run has no way to resolve the DID."""
    try:
        return await resolve_did(ctx.xrpc, did, ctx.directory)
    except (Skip, Inconclusive):
        return (await describe_repo(ctx, did)).need(dict, "didDoc")


def key_of(document: dict[str, Any]) -> PublicKey:
    if not (key := signing_key_in(document)):
        raise BrokenPrerequisite("needs an #atproto signing key in the account's DID document")
    return key


async def signing_key(ctx: Context, did: str) -> PublicKey:
    """The account's current key. It is looked up on every call, as keys rotate."""
    return key_of(await did_document(ctx, did))


async def logged_keys(ctx: Context, did: str) -> list[PublicKey]:
    """Every signing key that a did:plc has had. No other kind of DID keeps its old keys."""
    log = await ctx.fetch("GET", f"{document_url(did, ctx.directory)}/log/audit")
    named = {
        str(log.get(index, "operation", *path))
        for index in range(len(log.need(list)))
        # The second is where the oldest form of operation has it.
        for path in (("verificationMethods", "atproto"), ("signingKey",))
    }
    if keys := [PublicKey.from_did_key(key) for key in sorted(named - {"None"})]:
        return keys
    raise Skip("the directory's log names none")
