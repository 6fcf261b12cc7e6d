"""The calls that can take an account from its owner. Each check uses a new account."""

from atcontract.client import endpoints
from atcontract.handwritten.kit.accounts import activate, change_email, deactivate, rename
from atcontract.handwritten.kit.mailed_tokens import plc_token
from atcontract.handwritten.kit.migration import import_repo
from atcontract.handwritten.kit.oauth import new_user, oauth_check
from atcontract.handwritten.kit.probes import Probe, procedure
from atcontract.runner.dsl import Account, Context, Exchange, divergence, must, should

from ._token import ScopedToken, token_with


def _new_handle(ctx: Context, owner: Account) -> Probe:
    async def send(actor: Account) -> Exchange:
        return await rename(ctx.account_factory, owner, ctx.new_handle(), caller=actor)

    return Probe(endpoints.UPDATE_HANDLE, endpoints.UPDATE_HANDLE, send)


def _new_email(ctx: Context, owner: Account) -> Probe:
    return Probe(
        endpoints.UPDATE_EMAIL,
        endpoints.UPDATE_EMAIL,
        lambda actor: change_email(ctx, owner, caller=actor),
    )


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


async def _expect_document_kept(ctx: Context, id: str, token: ScopedToken, owner: Account) -> None:
    """Each step is refused to the token, then taken by the owner. The operation changes nothing."""
    mailed = await plc_token(ctx, owner)
    await token.expect_refused(id, procedure(endpoints.SIGN_PLC_OPERATION, {"token": mailed}))
    if signed := token.controls.pop(endpoints.SIGN_PLC_OPERATION, None):
        operation = {"operation": signed.need(dict, "operation")}
        await token.expect_refused(id, procedure(endpoints.SUBMIT_PLC_OPERATION, operation))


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
    alice = await new_user(ctx)
    owner = alice.account
    listed = str(alice.clients.provider.metadata.get("scopes_supported"))
    more = [scope for scope in ("transition:email", "transition:chat.bsky") if scope in listed]
    token = await token_with(ctx, alice, "transition:generic", *more)
    await token.expect_refused("handle", _new_handle(ctx, owner))
    await token.expect_refused("email", _new_email(ctx, owner))
    password = procedure(endpoints.CREATE_APP_PASSWORD, {"name": "atcontract"})
    await token.expect_refused("app-password", password)
    await token.expect_refused("deactivate", _deactivate(owner))
    with ctx.attempt("document", "delete"):
        await _expect_document_kept(ctx, "document", token, owner)
        await token.expect_refused("delete", procedure(endpoints.REQUEST_ACCOUNT_DELETE))
    await token.expect_refused("import", _import(owner))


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
    ],
)
async def granular(ctx: Context) -> None:
    """Changing the handle, DID document, address, status or repository takes its own scope."""
    alice = await new_user(ctx)
    owner = alice.account
    handle, email = _new_handle(ctx, owner), _new_email(ctx, owner)
    reading = await token_with(ctx, alice, "account:email", "account:repo", "repo:*", "blob:*/*")
    renaming = await token_with(ctx, alice, "identity:handle", like=reading)
    identity = await token_with(ctx, alice, "identity:*", like=reading)
    mailing = await token_with(ctx, alice, "account:email?action=manage", like=reading)
    importing = await token_with(ctx, alice, "account:repo?action=manage", like=reading)

    await renaming.expect_allowed("handle", handle)
    await identity.expect_allowed("handle", handle)
    await reading.expect_refused("handle-needed", handle)
    for token in (reading, importing):
        await token.expect_refused("email-needed", email)
    await mailing.expect_allowed("email", email)
    with ctx.attempt("document", "document-needed"):
        await _expect_document_kept(ctx, "document-needed", renaming, owner)
        mailed = await plc_token(ctx, owner)
        await identity.expect_allowed(
            "document", procedure(endpoints.SIGN_PLC_OPERATION, {"token": mailed})
        )
    await importing.expect_allowed("import", _import(owner))
    for token in (reading, mailing):
        await token.expect_refused("import-needed", _import(owner))
    # These come last, as a deactivation may end every session.
    await reading.expect_refused("status-needed", _deactivate(owner))
    with ctx.attempt("status"):
        # The specification does not list this scope, so a server need not grant it.
        watching = await token_with(ctx, alice, "account:status", like=reading)
        await watching.expect_refused("status", _deactivate(owner))
        managing = await token_with(ctx, alice, "account:status?action=manage", like=reading)
        await managing.expect_allowed("status", _deactivate(owner))
