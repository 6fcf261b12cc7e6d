"""Handing an identity over: PLC operations, activation, and the first commits with a new key."""

import time
from contextlib import suppress
from functools import partial
from typing import Any

from atcontract.client.endpoints import (
    GET_RECOMMENDED_DID_CREDENTIALS,
    SIGN_PLC_OPERATION,
    SUBMIT_PLC_OPERATION,
)
from atcontract.client.event import Event
from atcontract.client.identity import pds_endpoint
from atcontract.handwritten.kit.accounts import activate, bystander, describe_repo
from atcontract.handwritten.kit.keys import signing_key
from atcontract.handwritten.kit.mailed_tokens import WRONG_TOKEN, deletion_token, plc_token
from atcontract.handwritten.kit.migration import (
    host_signed_operation,
    import_repo,
    recommended_credentials,
    sign_operation,
    start_migration,
    submit_operation,
)
from atcontract.handwritten.kit.plc import (
    FORMER_HOST,
    OPERATION_FIELDS,
    latest_operation,
    next_operation,
    tombstone,
)
from atcontract.handwritten.kit.reading import read_export
from atcontract.handwritten.kit.repo_content import RepoContent
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.keys import PrivateKey, PublicKey
from atcontract.protocol.tid import make_tid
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
from ._events import AccountEvents, describe
from ._shared import FIRST_WRITE, NEEDS_IMPORT, expect_mail, lexicon, mailed, unfinished_migration

_SIGN, _SUBMIT = lexicon("identity.signPlcOperation"), lexicon("identity.submitPlcOperation")
# The former host's clock is this fast: well within what relays put up with.
_SECONDS_AHEAD = 20


def _asserts_new_state(event: Event, key: PublicKey, former_rev: str) -> bool:
    with suppress(ProtocolError):
        event.commit.verify_signature(key)
        return event.commit.rev > former_rev
    return False


@lifecycle_check(
    "migration.inbound.activation",
    tier=2,
    rationale="Relays follow a moved account only if its commits verify and its revision rises.",
    expectations=[
        divergence(
            "not-early",
            "Activation is refused while the DID document names another server.",
            cites="reference:activation-checks-did",
        ),
        should(
            "submitted", "A PLC operation with the recommended credentials is taken.", cites=_SUBMIT
        ),
        should(
            "activated",
            "A migrating account can be activated once its DID names this server.",
            cites=lexicon("server.activateAccount"),
        ),
        should(
            "copy-renewed",
            "After a migration, describeRepo's didDoc no longer names the former host.",
            cites=lexicon("repo.describeRepo"),
        ),
        should(
            "identity-event",
            "An #identity event announces a migrated account.",
            cites=["ACCT-20", "SYNC-11"],
        ),
        should(
            "account-event", "An #account event calls a migrated account active.", cites="ACCT-20"
        ),
        should(
            "repo-event",
            "A #sync or #commit announces a migrated account's repository.",
            cites="ACCT-20",
        ),
        should(
            "signed-anew",
            "The commit that announces a migration has the new key's signature and a higher rev.",
            cites=["ACCT-20", "REPO-09"],
        ),
        *FIRST_WRITE,
        should(
            "write-builds-on",
            "The first write after a migration keeps every imported record.",
            cites="ACCT-17",
        ),
    ],
    requires=NEEDS_IMPORT,
)
async def activation(ctx: Context) -> None:
    """Once the identity points here, the account goes live under its new key."""
    bob, watch = await ctx.use(bystander), await AccountEvents.begin(ctx)
    identity, account = await start_migration(ctx)
    watch.follow(account.did)
    content = RepoContent.of_notes(ctx.collection())
    former_rev = make_tid(int((time.time() + _SECONDS_AHEAD) * 1e6))
    (await import_repo(account, content.export(identity, former_rev))).require()
    early = await activate(account)
    advice = await account.xrpc.query(GET_RECOMMENDED_DID_CREDENTIALS)
    await ctx.need_served(advice)
    ctx.expect_ok("submitted", advice, note="asking for the credentials before activation")
    operation = await next_operation(ctx, identity.did, identity.key, advice.need(dict))
    submitted = await submit_operation(account, operation)
    ctx.expect_ok("submitted", submitted)
    submitted.require()
    activated = early if early.ok else await activate(account)
    ctx.expect_refused("not-early", early, control=activated)
    ctx.expect_ok("activated", activated)
    activated.require()
    key = await signing_key(ctx, account.did)
    with ctx.attempt("copy-renewed"):
        copy = (await describe_repo(ctx, account.did)).need(dict, "didDoc")
        ctx.expect("copy-renewed", pds_endpoint(copy), differs_from=FORMER_HOST)

    await ctx.gather(
        watch.expect("identity-event", "#identity"),
        watch.expect("account-event", "#account", active=[True]),
        watch.expect("repo-event", "#sync", "#commit"),
    )
    with ctx.attempt("signed-anew"):
        events = [each for each in await watch.feed.drain(bob) if each.type in ("#sync", "#commit")]
        if events:
            ctx.judge(
                "signed-anew",
                any(_asserts_new_state(event, key, former_rev) for event in events),
                expected=f"a commit signed by {key.did_key} with a rev above {former_rev}",
                actual=f"no such commit in {describe(events)}",
                on=activated,
            )

    written = await account.write({"moved": True}, collection=content.collection, rkey="first")
    content.add("first", moved=True)
    note = f"the former host's clock was {_SECONDS_AHEAD} s fast"
    ctx.expect("rev-rises", written.rev, above=former_rev, note=note)
    ctx.expect("write-builds-on", await content.records_lost(account), equals=None)
    commit = (await read_export(ctx.xrpc, account.did)).commit
    with ctx.verifying("new-key-signs"):
        commit.verify_signature(key)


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
