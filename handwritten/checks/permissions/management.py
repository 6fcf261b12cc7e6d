"""The calls that can take an account from its owner. Each check has an account to itself."""

from contextlib import suppress
from functools import partial

from atcontract.client import endpoints
from atcontract.handwritten.kit.accounts import (
    activate,
    change_email,
    deactivate,
    need_way_back,
    rename,
)
from atcontract.handwritten.kit.mailed_tokens import plc_token
from atcontract.handwritten.kit.migration import import_repo
from atcontract.handwritten.kit.oauth import first_user, new_user, oauth_check
from atcontract.handwritten.kit.probes import Probe, procedure
from atcontract.handwritten.kit.sessions import add_app_password, unique_text
from atcontract.runner.dsl import Account, Context, Exchange, Skip, divergence, must, should

from ._token import ScopedToken, expect_allowed, expect_refused, token_with


def _new_handle(ctx: Context, owner: Account) -> Probe:
    async def send(actor: Account) -> Exchange:
        await need_way_back(ctx.account_factory, owner)
        return await rename(ctx.account_factory, owner, ctx.new_handle(), caller=actor)

    return Probe(endpoints.UPDATE_HANDLE, endpoints.UPDATE_HANDLE, send)


def _new_email(ctx: Context, owner: Account) -> Probe:
    nsid = endpoints.UPDATE_EMAIL
    return Probe(nsid, nsid, lambda actor: change_email(ctx, owner, caller=actor))


def _import(owner: Account) -> Probe:
    async def send(actor: Account) -> Exchange:
        export = await owner.server.query(endpoints.GET_REPO, {"did": owner.did})
        return await import_repo(actor, export.require().body)

    return Probe(endpoints.IMPORT_REPO, endpoints.IMPORT_REPO, send)


def _deactivate(owner: Account) -> Probe:
    async def send(actor: Account) -> Exchange:
        if (reply := await deactivate(actor)).ok:
            (await activate(owner)).require()
        return reply

    return Probe(endpoints.DEACTIVATE_ACCOUNT, endpoints.DEACTIVATE_ACCOUNT, send)


async def _signing(ctx: Context, owner: Account) -> Probe:
    """Has a PLC operation signed that changes nothing."""
    return procedure(endpoints.SIGN_PLC_OPERATION, {"token": await plc_token(ctx, owner)})


def _submitting(token: ScopedToken) -> Probe:
    """Submits the operation that was last signed, for the token or as its control."""
    operation = token.controls.pop(endpoints.SIGN_PLC_OPERATION).need(dict, "operation")
    return procedure(endpoints.SUBMIT_PLC_OPERATION, {"operation": operation})


@oauth_check(
    "permissions.transitional.management",
    mode="lifecycle",
    rationale="Otherwise any app that a user signs in to could take the account over.",
    expectations=[
        must("handle", "Transitional scopes cannot change the handle.", cites="PERM-02"),
        must("email", "Transitional scopes cannot change the email address.", cites="PERM-02"),
        must("app-password", "Transitional scopes cannot create an app password.", cites="PERM-02"),
        must("deactivate", "Transitional scopes cannot deactivate the account.", cites="PERM-02"),
        divergence(
            "delete",
            "Transitional scopes cannot have a token for deletion mailed.",
            cites="reference:token-requests",
        ),
        must("document", "Transitional scopes cannot change the DID document.", cites="PERM-02"),
        must("import", "Transitional scopes cannot import a repository.", cites="PERM-02"),
    ],
)
async def transitional(ctx: Context) -> None:
    """The transitional scopes allow no account management."""
    alice = await new_user(ctx, or_supplied=True)
    owner = alice.account
    listed = str(alice.clients.provider.metadata.get("scopes_supported"))
    more = [scope for scope in ("transition:email", "transition:chat.bsky") if scope in listed]
    token = await token_with(ctx, alice, "transition:generic", *more)
    expect_refused(ctx, "handle", await token.misuse(_new_handle(ctx, owner)))
    expect_refused(ctx, "email", await token.misuse(_new_email(ctx, owner)))
    password = procedure(endpoints.CREATE_APP_PASSWORD, {"name": unique_text()})
    expect_refused(ctx, "app-password", await token.misuse(password))
    expect_refused(ctx, "deactivate", await token.misuse(_deactivate(owner)))
    with ctx.attempt("document", "delete"):
        expect_refused(ctx, "document", await token.misuse(await _signing(ctx, owner)))
        expect_refused(ctx, "document", await token.misuse(_submitting(token)))
        expect_refused(
            ctx, "delete", await token.misuse(procedure(endpoints.REQUEST_ACCOUNT_DELETE))
        )
    expect_refused(ctx, "import", await token.misuse(_import(owner)))


@oauth_check(
    "permissions.account.management",
    mode="lifecycle",
    rationale="Each of these can take the account from its owner, so each has a scope of its own.",
    expectations=[
        should("handle", "identity:handle and identity:* change the handle.", cites="PERM-16"),
        must("handle-needed", "Changing the handle needs an identity scope.", cites="PERM-16"),
        should("document", "identity:* can have a PLC operation signed.", cites="PERM-16"),
        must("document-needed", "identity:handle cannot change the DID document.", cites="PERM-16"),
        should("email", "account:email with manage changes the address.", cites="PERM-14"),
        must(
            "email-needed", "Changing the address needs account:email with manage.", cites="PERM-14"
        ),
        should("import", "account:repo with manage imports a repository.", cites="PERM-15"),
        must("import-needed", "Importing needs account:repo with manage.", cites="PERM-15"),
        divergence(
            "mail-needed",
            "Having a token mailed needs the scope for what that token does.",
            cites="reference:token-requests",
        ),
        must(
            "status-needed",
            "Scopes for other things cannot deactivate the account.",
            cites="PERM-27",
        ),
        divergence(
            "status",
            "account:status with manage deactivates the account, and without does not.",
            cites="reference:account-status",
        ),
        must(
            "others-remain",
            "An app that deactivates one account ends no credential of another.",
            cites=["OAUTH-59", "XRPC-26"],
        ),
    ],
)
async def granular(ctx: Context) -> None:
    """Changing the handle, DID document, address, status or repository takes its own scope."""
    alice = await new_user(ctx, or_supplied=True)
    owner = alice.account
    handle, email = _new_handle(ctx, owner), _new_email(ctx, owner)
    reading = await token_with(ctx, alice, "account:email", "account:repo", "repo:*", "blob:*/*")
    # A server may offer some of these scopes and not others.
    token_for = partial(token_with, ctx, alice, controls=reading.controls)
    with ctx.attempt("handle"):
        for scope in ("identity:handle", "identity:*"):
            expect_allowed(ctx, "handle", await (await token_for(scope)).use(handle))
    expect_refused(ctx, "handle-needed", await reading.misuse(handle))
    expect_refused(ctx, "email-needed", await reading.misuse(email))
    with ctx.attempt("email"):
        mailing = await token_for("account:email?action=manage")
        expect_allowed(ctx, "email", await mailing.use(email))
        expect_refused(ctx, "import-needed", await mailing.misuse(_import(owner)))
    with ctx.attempt("document", "document-needed"):
        renaming = await token_for("identity:handle")
        expect_refused(ctx, "document-needed", await renaming.misuse(await _signing(ctx, owner)))
        expect_refused(ctx, "document-needed", await renaming.misuse(_submitting(renaming)))
        identity = await token_for("identity:*")
        expect_allowed(ctx, "document", await identity.use(await _signing(ctx, owner)))
    with ctx.attempt("import"):
        importing = await token_for("account:repo?action=manage")
        expect_allowed(ctx, "import", await importing.use(_import(owner)))
        expect_refused(ctx, "email-needed", await importing.misuse(email))
    expect_refused(ctx, "import-needed", await reading.misuse(_import(owner)))
    with ctx.attempt("mail-needed"):
        if not owner.created:
            raise Skip("needs a new account, whose mail reaches nobody")
        await ctx.mailbox()
        mails = endpoints.REQUEST_EMAIL_CONFIRMATION, endpoints.REQUEST_PLC_OPERATION_SIGNATURE
        expect_refused(ctx, "mail-needed", await reading.misuse(*map(procedure, mails)))
    # These come last, as a deactivation may end every session.
    expect_refused(ctx, "status-needed", await reading.misuse(_deactivate(owner)))
    with ctx.attempt("status", "others-remain"):
        # The specification does not list this scope, so a server need not grant it.
        watching = await token_for("account:status")
        expect_refused(ctx, "status", await watching.misuse(_deactivate(owner)))
        managing = await token_for("account:status?action=manage")
        other = await ctx.use(first_user)
        session, name = await other.grant(), None
        with suppress(Skip):
            name = (await add_app_password(ctx, other.account)).need(str, "name")
        expect_allowed(ctx, "status", await managing.use(_deactivate(owner)))
        if other.account.did == owner.did:
            raise Skip("needs a second account")
        ctx.expect_ok("others-remain", await session.refresh(), note="its OAuth session")
        if name:
            kept = (await other.account.xrpc.query(endpoints.LIST_APP_PASSWORDS)).require()
            ctx.expect("others-remain", kept.text, contains=name, note="its app password")
