"""The last step of moving in: activation, and the first commits with a new key."""

import time
from contextlib import suppress

from atcontract.client.endpoints import (
    GET_RECOMMENDED_DID_CREDENTIALS,
)
from atcontract.client.event import Event
from atcontract.client.identity import pds_endpoint
from atcontract.handwritten.kit.accounts import activate, bystander, describe_repo
from atcontract.handwritten.kit.keys import signing_key
from atcontract.handwritten.kit.migration import (
    import_repo,
    start_migration,
    submit_operation,
)
from atcontract.handwritten.kit.plc import (
    FORMER_HOST,
    next_operation,
)
from atcontract.handwritten.kit.reading import read_export
from atcontract.handwritten.kit.repo_content import RepoContent
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.keys import PublicKey
from atcontract.protocol.tid import make_tid
from atcontract.runner.dsl import (
    Context,
    divergence,
    should,
)

from . import lifecycle_check
from ._events import AccountEvents, describe
from ._shared import FIRST_WRITE, NEEDS_IMPORT, lexicon

_SUBMIT = lexicon("identity.submitPlcOperation")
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
