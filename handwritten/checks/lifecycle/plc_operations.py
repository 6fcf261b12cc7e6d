"""Having the server sign and submit PLC operations."""

from functools import partial
from typing import Any

from atcontract.client.endpoints import (
    SIGN_PLC_OPERATION,
    SUBMIT_PLC_OPERATION,
)
from atcontract.handwritten.kit.mailed_tokens import WRONG_TOKEN, deletion_token, plc_token
from atcontract.handwritten.kit.migration import (
    host_signed_operation,
    recommended_credentials,
    sign_operation,
    start_migration,
    submit_operation,
)
from atcontract.handwritten.kit.plc import (
    OPERATION_FIELDS,
    latest_operation,
    next_operation,
    tombstone,
)
from atcontract.protocol.keys import PrivateKey
from atcontract.runner.dsl import (
    BrokenPrerequisite,
    Context,
    Exchange,
    Needs,
    Skip,
    divergence,
    must,
    should,
)

from . import lifecycle_check
from ._events import AccountEvents
from ._shared import expect_mail, lexicon, mailed, unfinished_migration

_SIGN, _SUBMIT = lexicon("identity.signPlcOperation"), lexicon("identity.submitPlcOperation")


@lifecycle_check(
    "identity.plc.submission",
    authority="lexicon",
    rationale="The new server is the last that can stop an operation which strands the account.",
    expectations=[
        should(
            "vetted",
            "submitPlcOperation refuses an operation that leaves the account unusable here.",
            cites=_SUBMIT,
        ),
        divergence(
            "server-key",
            "submitPlcOperation refuses an operation that leaves out the server's rotation key.",
            cites="reference:plc-submission",
        ),
        should(
            "own-key",
            "submitPlcOperation takes an operation that keeps the owner's rotation key.",
            cites=_SUBMIT,
        ),
        must(
            "published",
            "An operation that submitPlcOperation accepts reaches the directory.",
            cites=_SUBMIT,
        ),
    ],
    requires=Needs(endpoints=[SUBMIT_PLC_OPERATION]),
)
async def submission(ctx: Context) -> None:
    """submitPlcOperation publishes only what leaves the account working."""
    identity, account = await ctx.use(unfinished_migration)
    former = await latest_operation(ctx, account.did)
    recommended = await recommended_credentials(account)
    # Keeping the run's own rotation key lets it go on after an operation that slips through.
    theirs = recommended.get("rotationKeys")
    recommended["rotationKeys"] = former["rotationKeys"] + (
        theirs if isinstance(theirs, list) else []
    )

    async def submit(**changes: Any) -> tuple[dict[str, Any], Exchange]:
        operation = await next_operation(ctx, account.did, identity.key, recommended | changes)
        return operation, await submit_operation(account, operation)

    refusals = {
        f"the former host's {section}": (await submit(**{section: former[section]}))[1]
        for section in ("services", "verificationMethods")
    }
    services = recommended.get("services")
    if isinstance(services, dict) and isinstance(pds := services.get("atproto_pds"), dict):
        mistyped = {"atproto_pds": {**pds, "type": "AtprotoLabeler"}}
        refusals["a service of another type"] = (await submit(services=mistyped))[1]
    refusals["another handle"] = (await submit(alsoKnownAs=[f"at://{ctx.new_handle()}"]))[1]
    refusals["an empty operation"] = await submit_operation(account, {})
    _, without_theirs = await submit(rotationKeys=former["rotationKeys"])
    operation, control = await submit()
    if theirs:
        ctx.expect_refused("server-key", without_theirs, control=control)
    for case, refusal in refusals.items():
        ctx.expect_refused("vetted", refusal, control=control, note=case)
    ctx.expect_ok("own-key", control)
    control.require()
    latest = await latest_operation(ctx, account.did)
    ctx.expect("published", latest, equals=operation, on=control)


@lifecycle_check(
    "identity.plc.signature",
    tier=3,
    authority="lexicon",
    rationale="A signed operation can give the identity away for good.",
    expectations=[
        should(
            "guarded",
            "signPlcOperation signs nothing without the token mailed for it.",
            cites=_SIGN,
        ),
        should(
            "signed", "With the mailed token, signPlcOperation returns an operation.", cites=_SIGN
        ),
        divergence(
            "single-use", "A token for signing works once.", cites="reference:mailed-token-once"
        ),
        must("as-asked", "A signed PLC operation holds what was asked for.", cites=_SIGN),
        divergence(
            "rest-kept",
            "A signed PLC operation keeps the fields that were not given.",
            cites="reference:plc-signature",
        ),
        mailed("identity.requestPlcOperationSignature"),
        should(
            "other-entries",
            "signPlcOperation signs services, keys and aliases beyond those of a PDS.",
            cites=_SIGN,
        ),
        should(
            "held-back",
            "A signed PLC operation is not published until it is submitted.",
            cites="ACCT-23",
        ),
        should(
            "takes-effect",
            "The server and the directory accept the operation that signPlcOperation gave.",
            cites=_SUBMIT,
        ),
        should(
            "announced", "An #identity event follows a submitted PLC operation.", cites="SYNC-11"
        ),
    ],
    requires=Needs(
        accounts=["alice"], kind="fresh", options=["mailbox"], endpoints=[SIGN_PLC_OPERATION]
    ),
)
async def signature(ctx: Context) -> None:
    """An owner can add a rotation key of their own."""
    alice = await ctx.account("alice")
    watch = await AccountEvents.begin(ctx, alice.did)
    before = await latest_operation(ctx, alice.did)
    keys = [PrivateKey.generate().public_key.did_key, *before["rotationKeys"]]
    sign = partial(sign_operation, alice, rotationKeys=keys)
    refusals = {"no token": await sign(None), "a made-up token": await sign(WRONG_TOKEN)}
    with ctx.attempt():
        refusals["a token for deleting"] = await sign(await deletion_token(ctx, alice))
    control = None
    try:
        control = await sign(token := await expect_mail(ctx, plc_token(ctx, alice)))
    finally:
        for case, refusal in refusals.items():
            ctx.expect_refused("guarded", refusal, control=control, note=case)
    ctx.expect_ok("signed", control)
    operation = control.need(dict, "operation")
    ctx.expect_refused("single-use", await sign(token), control=control)
    for name in OPERATION_FIELDS:
        id, wanted = ("as-asked", keys) if name == "rotationKeys" else ("rest-kept", before[name])
        ctx.expect(id, operation.get(name), equals=wanted, on=control, note=name)
    if not ctx.expect(
        "held-back", await latest_operation(ctx, alice.did), equals=before, on=control
    ):
        raise BrokenPrerequisite("needs an operation that is not yet published")
    earlier = await watch.catch_up(alice)
    submitted = await submit_operation(alice, operation)
    if ctx.expect_ok("takes-effect", submitted):
        await watch.expect("announced", "#identity", after=earlier)

    # This is how an account becomes a labeler. The operation is never submitted.
    labeler = {"type": "AtprotoLabeler", "endpoint": "https://labeler.example.com"}
    wanted = {
        "services": {**before["services"], "atproto_labeler": labeler},
        "verificationMethods": {**before["verificationMethods"], "atproto_label": keys[0]},
        "alsoKnownAs": [*before["alsoKnownAs"], "https://alias.example.com"],
    }
    reply = await sign_operation(alice, await plc_token(ctx, alice), **wanted)
    if ctx.expect_ok("other-entries", reply):
        for name, entries in wanted.items():
            ctx.expect("as-asked", reply.get("operation", name), equals=entries, note=name)


@lifecycle_check(
    "identity.plc.tombstone",
    tier=3,
    rationale="A DID's holder can end it at the directory without the server's knowing.",
    expectations=[
        should("answered", "signPlcOperation for a tombstoned DID gets no 500.", cites="XRPC-15")
    ],
    requires=Needs(options=["mailbox"], endpoints=[SIGN_PLC_OPERATION]),
)
async def tombstoned(ctx: Context) -> None:
    """Asking to sign for a DID that has ended does not crash the server."""
    if not ctx.private_directory:
        raise Skip("needs a private PLC directory")
    # Never activated, so that no event on the firehose is left without a key to verify it.
    identity, account = await start_migration(ctx)
    await host_signed_operation(ctx, account, {})
    token = await plc_token(ctx, account)
    await tombstone(ctx, identity)
    reply = await sign_operation(account, token)
    ctx.expect("answered", reply.status, differs_from=500, on=reply)
