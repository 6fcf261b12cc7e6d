"""The DID document: that it can be found, is well formed, and agrees with the server.

Its holder can change it without the server, so most rules only warn here. They are musts in
account.signup.announced, where the server has just written the document.
"""

import re
from typing import Any

from yarl import URL

from atcontract.client.errors import Refused, TlsFailed, Unresolved
from atcontract.client.identity import claimed_handle, entry, pds_endpoint, signing_key_in
from atcontract.handwritten.kit.deployment import calls_itself, is_development, why_not_target
from atcontract.handwritten.kit.fixtures import hosted, some_path
from atcontract.handwritten.kit.keys import key_of
from atcontract.handwritten.kit.reading import read_proof
from atcontract.protocol.errors import ProtocolError
from atcontract.runner.dsl import Context, Exchange, Inconclusive, Skip, must, should

from . import identity_check
from ._subject import subject

_BLESSED = re.compile(r"did:plc:[a-z2-7]{24}|did:web:(?:[A-Za-z0-9.-]+|localhost%3[Aa]\d+)")
_PDS_TYPE = "AtprotoPersonalDataServer"
_COPY = "lexicon:com.atproto.repo.describeRepo#main"


def _how_to_change(did: str) -> str:
    if did.startswith("did:web:"):
        return f"edit /.well-known/did.json on {did.removeprefix('did:web:')}"
    return "submit a PLC operation"


@identity_check(
    "identity.did.resolves",
    rationale="An account whose DID does not resolve does not exist for any other service.",
    expectations=[
        must("method", "An account's DID is a did:plc or a hostname-only did:web.", cites="ID-01"),
        should("found", "A DID resolves to a document whose id is that DID.", cites="ID-17"),
    ],
)
async def resolves(ctx: Context) -> None:
    """A hosted account's DID resolves."""
    account = await ctx.use(subject)
    did, lookup = account.did, account.lookup
    if not ctx.expect(
        "method", did, satisfies=(_BLESSED.fullmatch, "did:plc or did:web"), on=account.described
    ):
        return
    on_the_web = did.startswith("did:web:")
    unreachable = isinstance(lookup, Unresolved | Refused | TlsFailed) and on_the_web
    # A development name may be known to the server alone.
    if isinstance(lookup, Skip) or (unreachable and is_development(ctx)):
        raise Skip(str(lookup))
    if isinstance(lookup, Inconclusive) and not unreachable:
        raise Inconclusive(str(lookup))
    if on_the_web:
        host = did.removeprefix("did:web:")
        remedy = f"serve the document at https://{host}/.well-known/did.json, with no redirect"
        if unreachable:
            remedy = f"give {host} a DNS address, and a certificate that covers that name"
    else:
        remedy = "have the server register DIDs in this directory, or name its own with --plc-url"
    if not isinstance(lookup, Exchange):
        ctx.judge("found", False, expected="a DID document", actual=str(lookup), note=remedy)
    elif not (on_the_web or lookup.ok or lookup.status in (404, 410)):
        raise Inconclusive(f"the PLC directory answered {lookup.status}")
    elif account.published:
        note = f"{_how_to_change(did)} so that id is the DID"
        ctx.expect("found", lookup.get("id"), equals=did, on=lookup, note=note)
    else:
        actual = f"{lookup.status} {lookup.media_type}"
        ctx.judge("found", False, expected="a DID document", actual=actual, on=lookup, note=remedy)


@identity_check(
    "identity.document.service",
    rationale="Apps and relays find an account's server through this entry and no other way.",
    expectations=[
        should(
            "listed", f"The DID document has an #atproto_pds of type {_PDS_TYPE}.", cites="ID-04"
        ),
        must(
            "this-server",
            "The address that the server publishes as its own leads to it.",
            cites="ID-04",
        ),
        # A holder can move away without the old host's help.
        should("still-here", "An active account's #atproto_pds is this server.", cites="ID-04"),
        should("bare", "The #atproto_pds endpoint is a bare origin.", cites="ID-05"),
    ],
)
async def service(ctx: Context) -> None:
    """The DID document points at this server."""
    account = await ctx.use(subject)
    on, change = account.source, _how_to_change(account.did)
    listed = entry(account.document, "service", "#atproto_pds") or {}
    note = f"{change} to add the #atproto_pds service, with this type and {ctx.origin}"
    if not ctx.expect("listed", listed.get("type"), equals=_PDS_TYPE, on=on, note=note):
        return
    endpoint = pds_endpoint(account.document)
    try:
        url = URL(endpoint or "")
        origin = url.origin()
    except ValueError:
        ctx.judge("listed", False, expected="a URL", actual=repr(endpoint), on=on, note=note)
        return
    note = f"{change} to set the #atproto_pds endpoint to {origin}"
    bare = url.raw_path_qs == "/" and not (url.raw_user or url.raw_password or url.raw_fragment)
    ctx.judge("bare", bare, expected=str(origin), actual=repr(endpoint), on=on, note=note)
    elsewhere = await why_not_target(ctx, origin)
    actual = f"{origin}, {elsewhere}"
    if not elsewhere or await calls_itself(ctx, origin):
        note = f"correct the server's hostname setting, then {change} for each account"
        ctx.judge(
            "this-server", not elsewhere, expected=ctx.origin, actual=actual, on=on, note=note
        )
    else:
        ctx.unevaluated("this-server", "the document names another server")
        note = f"if the account has moved away, deactivate it here; if not, {change}"
        ctx.judge("still-here", False, expected=ctx.origin, actual=actual, on=on, note=note)
    if not elsewhere:
        ctx.holds("still-here")


@identity_check(
    "identity.document.key",
    rationale="Relays drop every commit that does not verify under the key in the DID document.",
    expectations=[
        should(
            "listed",
            "The DID document has an #atproto key that its own DID controls.",
            cites="ID-07",
        ),
        should(
            "encoding", "The #atproto key is a well-encoded k256 or p256 point.", cites="CRYPTO-03"
        ),
        should("multikey", "The #atproto key is a Multikey, not a legacy type.", cites="ID-07"),
        should(
            "signs",
            "The server signs commits with the #atproto key.",
            cites="REPO-08",
            kind="commit under an earlier key",
        ),
    ],
)
async def key(ctx: Context) -> None:
    """The DID document holds the key that the server signs with."""
    account = await ctx.use(subject)
    did, on = account.did, account.source
    method = entry(account.document, "verificationMethod", "#atproto") or {}
    note = (
        f"{_how_to_change(did)} to set the #atproto key to the one that "
        "com.atproto.identity.getRecommendedDidCredentials gives"
    )
    if not ctx.expect("listed", method.get("controller"), equals=did, on=on, note=note):
        return
    with ctx.verifying("encoding", on=on, note=note):
        if not (published := signing_key_in(account.document)):
            raise ProtocolError("CRYPTO-03", "the key lacks type or publicKeyMultibase")
    if method["type"] != "Multikey" and is_development(ctx):
        ctx.unevaluated("multikey", "the directory for development still gives legacy keys")
    else:
        better = f"{_how_to_change(did)} to give it as the Multikey {published.multikey}"
        ctx.expect("multikey", method["type"], equals="Multikey", on=on, note=better)
    commit = (await read_proof(ctx.xrpc, did, some_path(await ctx.use(hosted)))).commit
    try:
        commit.verify_signature(published)
        wrong_key = False
    except ProtocolError as problem:
        # A malformed signature is the repository checks' to report.
        if problem.rule != "REPO-08":
            raise
        wrong_key = True
    expected = f"a commit signed by {published.did_key}"
    ctx.judge("signs", not wrong_key, expected=expected, actual="another key", on=on, note=note)


@identity_check(
    "identity.document.handle",
    rationale="A handle counts only if the DID document claims it. Otherwise apps show it invalid.",
    expectations=[
        should("claimed", "The first handle in alsoKnownAs is the account's.", cites="ID-06"),
        should(
            "lowercase",
            "describeRepo and the DID document give the handle in lower case.",
            cites="ID-10",
        ),
        should(
            "flagged", "handleIsCorrect is false if didDoc does not claim the handle.", cites=_COPY
        ),
    ],
)
async def handle(ctx: Context) -> None:
    """The DID document claims the account's handle."""
    account = await ctx.use(subject)
    claimed, ours = claimed_handle(account.document), account.handle
    if ours == "handle.invalid":
        raise Skip("the server itself reports that the account has no valid handle")
    note = f"{_how_to_change(account.did)} to put at://{ours} first in alsoKnownAs"
    matches = ctx.expect(
        "claimed", claimed and claimed.lower(), equals=ours, on=account.source, note=note
    )
    ctx.expect("lowercase", account.described.get("handle"), equals=ours, on=account.described)
    if matches:
        ctx.expect("lowercase", claimed, equals=ours, on=account.source, note=note)
    copy = account.described.need(dict, "didDoc")
    consistent = (claimed_handle(copy) or "").lower() == ours
    ctx.judge(
        "flagged",
        consistent or account.described.get("handleIsCorrect") is not True,
        expected="false, as didDoc does not claim the handle",
        actual="true",
        on=account.described,
    )


@identity_check(
    "identity.document.current",
    authority="lexicon",
    rationale="Apps take the server's copy of the document on trust, to save a lookup.",
    expectations=[
        should(
            "same", "describeRepo's didDoc is the published one.", cites=_COPY, kind="stale didDoc"
        )
    ],
)
async def current(ctx: Context) -> None:
    """The server's copy of the DID document is up to date."""
    account = await ctx.use(subject)
    if not account.published:
        why = account.lookup if isinstance(account.lookup, Exception) else "it was not found"
        raise Skip(f"rests on the published DID document: {why}")
    ctx.expect(
        "same",
        _essence(account.described.need(dict, "didDoc")),
        equals=_essence(account.document),
        on=account.described,
        note="have the server refresh its identity cache, or check which directory it reads",
    )


def _essence(document: dict[str, Any]) -> dict[str, Any]:
    """What the protocol reads from a document, whichever way its key is encoded."""
    try:
        signing = key_of(document).did_key
    except (Skip, ProtocolError):
        signing = None
    server = (pds_endpoint(document) or "").rstrip("/")
    return {
        "id": document.get("id"),
        "handle": claimed_handle(document),
        "pds": server,
        "key": signing,
    }
