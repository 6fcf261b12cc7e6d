"""Creating an account with a new DID."""

import asyncio
import secrets

from atcontract.client.endpoints import (
    CREATE_ACCOUNT,
    CREATE_INVITE_CODE,
    CREATE_INVITE_CODES,
    DISABLE_INVITE_CODES,
)
from atcontract.client.identity import claimed_handle, entry
from atcontract.handwritten.kit.accounts import bystander, listed_repo, repo_status
from atcontract.handwritten.kit.deployment import why_not_target
from atcontract.handwritten.kit.keys import did_document, key_of
from atcontract.handwritten.kit.oauth_metadata import web_url
from atcontract.handwritten.kit.reading import read_export
from atcontract.runner.dsl import (
    Account,
    Context,
    Exchange,
    Needs,
    Skip,
    divergence,
    is_about_invites,
    must,
    should,
)

from . import lifecycle_check
from ._events import AccountEvents
from ._shared import CODE_WORKS, lexicon, reserved_handles, sign_up, vouched_for

_SIGNUP = lexicon("server.createAccount")
_RACERS = 3
_NEEDS = Needs(endpoints=[CREATE_ACCOUNT])


@lifecycle_check(
    "account.signup.announced",
    tier=2,
    rationale="An account that the network is not told of shows an invalid handle, or not at all.",
    expectations=[
        should("identity-event", "An #identity event announces a new account.", cites="ACCT-10"),
        should(
            "account-event",
            "An #account event calls a new account active.",
            cites=["ACCT-05", "ACCT-10"],
        ),
        should(
            "repo-event",
            "A #commit or #sync announces a new account's repository.",
            cites="ACCT-10",
        ),
        should("active", "getRepoStatus calls a new account active at once.", cites="ACCT-01"),
        should(
            "listed",
            "listRepos gives a new account, with its latest commit.",
            cites=lexicon("sync.listRepos"),
        ),
        must("handle-claimed", "A new account's DID document claims its handle.", cites="ID-06"),
        must(
            "points-here",
            "A new account's DID document names this server as its PDS.",
            cites="ID-04",
        ),
        must(
            "key-listed", "A new account's DID document has a valid key of its own.", cites="ID-07"
        ),
        should(
            "signed", "A new account's first commit verifies under its DID's key.", cites="REPO-08"
        ),
    ],
    requires=Needs(accounts=["alice"], kind="fresh"),
)
async def announced(ctx: Context) -> None:
    """A new account is whole from the start, and the firehose says so."""
    watch = await AccountEvents.begin(ctx)
    alice = await ctx.account("alice")
    watch.follow(alice.did)

    with ctx.attempt("active"):
        await ctx.need_served(reply := await repo_status(ctx, alice.did))
        if ctx.expect_ok("active", reply):
            ctx.expect("active", reply.get("active"), equals=True, on=reply)
    await ctx.gather(
        watch.expect("identity-event", "#identity"),
        watch.expect("account-event", "#account", active=[True]),
        watch.expect("repo-event", "#commit", "#sync"),
    )
    with ctx.attempt("listed"):
        head, listed = await alice.head(), await listed_repo(ctx, alice.did) or {}
        ctx.expect("listed", [listed.get("head"), listed.get("rev")], equals=head)

    document = await did_document(ctx, alice.did)
    claimed = claimed_handle(document)
    ctx.expect("handle-claimed", claimed and claimed.lower(), equals=alice.handle.lower())
    service = entry(document, "service", "#atproto_pds") or {}
    ctx.expect("points-here", service.get("type"), equals="AtprotoPersonalDataServer")
    url = web_url(service.get("serviceEndpoint"))
    elsewhere = await why_not_target(ctx, url.origin()) if url else "which is no URL"
    actual = f"{service.get('serviceEndpoint')}, {elsewhere}"
    ctx.judge("points-here", not elsewhere, expected=ctx.origin, actual=actual)
    method = entry(document, "verificationMethod", "#atproto") or {}
    ctx.expect("key-listed", method.get("controller"), equals=alice.did)
    with ctx.verifying("key-listed"):
        key = key_of(document)
    with ctx.verifying("signed"):
        await read_export(ctx.xrpc, alice.did, key=key)


@lifecycle_check(
    "account.signup.handles",
    rationale="A handle that is taken or can never resolve breaks one account, or two.",
    expectations=[
        must("reserved-refused", "A handle under a reserved TLD is refused.", cites="ID-11"),
        should(
            "error-name",
            "A reserved handle gets one of createAccount's errors for handles.",
            cites="XRPC-10",
        ),
        must(
            "taken-refused",
            "Signup with another account's handle is refused, in any letter case.",
            cites="ID-12",
        ),
        should("lowercased", "A handle given in capitals is kept in lowercase.", cites="ID-10"),
        should(
            "unproven-distrusted",
            "Signup under a stranger's domain is refused, or its handle is marked invalid.",
            cites="ID-14",
        ),
        divergence(
            "email-vetted",
            "Signup with a malformed email address is refused.",
            cites="reference:email-vetted",
        ),
    ],
    requires=_NEEDS,
)
async def handles(ctx: Context) -> None:
    """Signup refuses handles that cannot be the new account's."""
    await ctx.use(bystander)
    factory = ctx.account_factory
    form = await factory.signup.form()
    control, owner = await factory.attempt({**form, "handle": form["handle"].upper()})
    if owner:
        ctx.expect("lowercased", owner.handle, equals=form["handle"], on=control)
    else:
        control, owner = await factory.attempt(form)
    if owner is None:
        raise Skip(f"needs a valid signup to succeed, but it answered {control.summary}")
    # A refusal does not spend an invite code, so one serves all.
    spare = await factory.signup.form()

    async def attempt(**changes: str) -> tuple[Exchange, Account | None]:
        reply, made = await factory.attempt(spare | {"email": ctx.new_email()} | changes)
        if is_about_invites(reply):
            raise Skip("needs another unused invite code")
        return reply, made

    async def refused(id: str, **change: str) -> None:
        reply, _ = await attempt(**change)
        held = ctx.expect_refused(id, reply, control=control, note=", ".join(change.values()))
        if held and id == "reserved-refused":
            names = "InvalidHandle", "UnsupportedDomain", "HandleNotAvailable"
            ctx.expect("error-name", reply.error, one_of=names, on=reply)

    foreign, made = f"{ctx.new_handle().partition('.')[0]}.example.edu", None
    with ctx.attempt("unproven-distrusted"):
        reply, made = await attempt(handle=foreign)
        if made is None:
            ctx.expect_refused("unproven-distrusted", reply, control=control)
        else:
            ctx.expect(
                "unproven-distrusted", await vouched_for(ctx, made.did, foreign), equals=False
            )
    reserved, taken = reserved_handles(ctx, every=bool(made)), form["handle"]
    await ctx.gather(
        *(refused("reserved-refused", handle=handle) for handle in reserved),
        *(refused("taken-refused", handle=handle) for handle in (taken, taken.capitalize())),
        refused("email-vetted", email="atcontract.example.com"),
    )


@lifecycle_check(
    "account.signup.invites",
    tier=3,
    authority="lexicon",
    rationale="Invite codes are all that keeps strangers off a private server.",
    expectations=[
        must(
            "code-needed",
            "Where invites are required, signup with no code or a made-up one is refused.",
            cites=[lexicon("server.describeServer"), _SIGNUP],
        ),
        CODE_WORKS,
        should(
            "code-spent",
            "An invite code for one use works once.",
            cites=lexicon("server.createInviteCode"),
        ),
        should(
            "code-raced",
            "An invite code for one use works once, even if signups race for it.",
            cites=lexicon("server.createInviteCode"),
            intermittent=True,
        ),
        should(
            "code-disabled",
            "An invite code that was disabled, by itself or by its account, is refused.",
            cites=lexicon("admin.disableInviteCodes"),
        ),
        should(
            "others-work",
            "A newly minted invite code works, also after others were disabled.",
            cites=[lexicon("server.createInviteCodes"), lexicon("admin.disableInviteCodes")],
        ),
    ],
    requires=_NEEDS,
)
async def invites(ctx: Context) -> None:
    """A server that asks for invite codes enforces them."""
    if ctx.description.get("inviteCodeRequired") is not True:
        raise Skip("the server does not ask for invite codes")
    bob, factory = await ctx.use(bystander), ctx.account_factory
    control, _ = await factory.attempt(await factory.signup.form())
    for case, code in {"no code": None, "a made-up code": secrets.token_hex(8)}.items():
        reply = await sign_up(ctx, inviteCode=code)
        ctx.expect_refused("code-needed", reply, control=control, note=case)

    code = (await ctx.admin.procedure(CREATE_INVITE_CODE, {"useCount": 1})).need(str, "code")
    # A signup that loses the race may have registered its DID by then.
    racers = _RACERS if ctx.private_directory else 1
    replies = await asyncio.gather(*(sign_up(ctx, inviteCode=code) for _ in range(racers)))
    first = next((reply for reply in replies if reply.ok), replies[0])
    if first.ok and racers > 1:
        accounts = sum(reply.ok for reply in replies)
        ctx.expect("code-raced", accounts, equals=1, on=first, note="the accounts made with it")
    ctx.unevaluated("code-raced", "needs a private PLC directory, and a code that works")
    late = await sign_up(ctx, inviteCode=code)
    if first.ok:
        ctx.holds("code-works")
        ctx.expect_refused("code-spent", late, control=first)
    elif late.ok or late.error == "InvalidInviteCode":
        # A race may have left no winner, so the signup that ran alone decides.
        ctx.expect_ok("code-works", late)

    async def mint(count: int, **owners: list[str]) -> list[str]:
        form = {"codeCount": count, "useCount": 1, **owners}
        await ctx.need_served(batch := await ctx.admin.procedure(CREATE_INVITE_CODES, form))
        return [batch.need(str, "codes", 0, "codes", index) for index in range(count)]

    with ctx.attempt("code-disabled"):
        await ctx.need_endpoints(DISABLE_INVITE_CODES)
        (kept, named), (bobs,) = await mint(2), await mint(1, forAccounts=[bob.did])
        refusals = {}
        for by, name, code in (("codes", named, named), ("accounts", bob.did, bobs)):
            (await ctx.admin.procedure(DISABLE_INVITE_CODES, {by: [name]})).require()
            refusals[by] = await sign_up(ctx, inviteCode=code)
        control = await sign_up(ctx, inviteCode=kept)
        if ctx.has_held("code-works"):
            ctx.expect_ok("others-work", control)
        for by, refusal in refusals.items():
            ctx.expect_refused("code-disabled", refusal, control=control, note=f"listed under {by}")
