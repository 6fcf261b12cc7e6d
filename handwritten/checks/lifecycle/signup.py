"""Creating an account with a new DID."""

import secrets

from atcontract.client.endpoints import CREATE_ACCOUNT, CREATE_INVITE_CODE
from atcontract.client.identity import claimed_handle, entry
from atcontract.handwritten.kit.accounts import bystander, repo_status
from atcontract.handwritten.kit.deployment import why_not_target
from atcontract.handwritten.kit.keys import did_document, key_of
from atcontract.handwritten.kit.oauth_metadata import web_url
from atcontract.handwritten.kit.reading import read_export
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, is_about_invites, must, should

from . import lifecycle_check
from ._events import AccountEvents
from ._shared import lexicon, reserved_handles

_SIGNUP = lexicon("server.createAccount")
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
        must(
            "taken-refused",
            "Signup with another account's handle is refused, in any letter case.",
            cites="ID-12",
        ),
        should("lowercased", "A handle given in capitals is kept in lowercase.", cites="ID-10"),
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

    async def refused(id: str, handle: str) -> None:
        changes = {"handle": handle, "email": factory.signup.new_email()}
        reply, _ = await factory.attempt({**spare, **changes})
        if is_about_invites(reply):
            raise Skip("needs another unused invite code")
        ctx.expect_refused(id, reply, control=control, note=handle)

    taken = (form["handle"], form["handle"].capitalize())
    await ctx.gather(
        *(refused("reserved-refused", handle) for handle in reserved_handles(ctx)),
        *(refused("taken-refused", handle) for handle in taken),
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
        should(
            "code-spent",
            "An invite code for one use works once.",
            cites=lexicon("server.createInviteCode"),
        ),
    ],
    requires=_NEEDS,
)
async def invites(ctx: Context) -> None:
    """A server that asks for invite codes enforces them."""
    if ctx.description.get("inviteCodeRequired") is not True:
        raise Skip("the server does not ask for invite codes")
    await ctx.use(bystander)
    factory = ctx.account_factory

    async def with_code(code: str | None) -> Exchange:
        form = await factory.signup.form()
        form.pop("inviteCode", None)
        form |= {"inviteCode": code} if code else {}
        return (await factory.attempt(form, lambda: ctx.xrpc.procedure(CREATE_ACCOUNT, form)))[0]

    control, _ = await factory.attempt(await factory.signup.form())
    for case, code in {"no code": None, "a made-up code": secrets.token_hex(8)}.items():
        ctx.expect_refused("code-needed", await with_code(code), control=control, note=case)
    minted = await ctx.admin.procedure(CREATE_INVITE_CODE, {"useCount": 1})
    first = await with_code(minted.need(str, "code"))
    ctx.expect_refused("code-spent", await with_code(minted.get("code")), control=first)
