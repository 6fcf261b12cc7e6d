"""Getting, changing and looking up accounts, as several areas do. Nothing here judges."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from typing import Any, TypeVar

from atcontract.client import endpoints
from atcontract.client.account import create_session
from atcontract.client.forms import takedown_status
from atcontract.client.listing import cursor_of
from atcontract.client.xrpc import Xrpc
from atcontract.runner.dsl import (
    Account,
    AccountFactory,
    AccountKind,
    Context,
    Exchange,
    NeedsOption,
    Skip,
    fixture,
)

GET_SUBJECT_STATUS = "com.atproto.admin.getSubjectStatus"
Case = TypeVar("Case")
Step = Callable[[], Awaitable[Exchange]]


@fixture()
async def second_account(ctx: Context) -> Account:
    """A new account that checks share as the other party. It stays active, and is never leased."""
    return await ctx.new_account()


@fixture()
async def bystander(ctx: Context) -> Account:
    """`second_account`, for lifecycle checks. Using it shows that the run may create accounts."""
    ctx.need_mode("lifecycle")
    return await ctx.use(second_account)


def need_mailbox_or_admin(ctx: Context) -> None:
    if not (ctx.settings.mailbox or ctx.settings.admin_password):
        raise NeedsOption("needs --mailbox or ATCONTRACT_ADMIN_PASSWORD")


async def wrong_then_right(
    wrong: Mapping[Case, Step], right: Step
) -> tuple[dict[Case, Exchange], Exchange]:
    """For a step that works only once: the answer in each wrong case, and their control.

    If a wrong one is accepted, it is its own control, and nothing more is sent.
    """
    replies = {}
    for case, send in wrong.items():
        replies[case] = await send()
        if replies[case].ok:
            return replies, replies[case]
    return replies, await right()


async def try_write(account: Account, collection: str, **fields: Any) -> Exchange:
    """Create an empty record. Unlike `Account.write`, it returns a refusal."""
    record = {"$type": collection}
    return await account.repo("createRecord", collection=collection, record=record, **fields)


async def activate(account: Account) -> Exchange:
    return await account.xrpc.procedure(endpoints.ACTIVATE_ACCOUNT)


async def sign_in_anew(account: Account, identifier: str | None = None) -> Exchange:
    """A change to an account may end its sessions, so it carries on with the new one, if any."""
    session = await create_session(account.server, identifier or account.did, account.password)
    if session.ok:
        if not account.created:
            await account.sign_out()
        account.adopt(session)
    return session


async def reactivate(account: Account) -> Exchange:
    """Deactivating may have ended the account's session, so it signs in again if need be."""
    reply = await activate(account)
    if not reply.ok and (await sign_in_anew(account, account.handle)).ok:
        return await activate(account)
    return reply


async def deactivate(account: Account) -> Exchange:
    return await account.xrpc.procedure(endpoints.DEACTIVATE_ACCOUNT, {})


async def set_takedown(admin: Xrpc, subject: dict[str, Any], applied: bool) -> Exchange:
    form = takedown_status(subject, applied)
    if applied:
        # It is optional, but some servers do nothing without it.
        form["takedown"]["ref"] = "atcontract"
    return await admin.procedure(endpoints.UPDATE_SUBJECT_STATUS, form)


async def subject_status(ctx: Context, **subject: str) -> Exchange:
    """The subject is a `did`, perhaps with a `blob`, or a `uri`."""
    await ctx.need_served(status := await ctx.admin.query(GET_SUBJECT_STATUS, subject))
    return status.require()


def shows_takedown(status: Exchange) -> bool:
    return status.get("takedown", "applied") is True


async def rename(
    factory: AccountFactory, account: Account, handle: str, *, caller: Account | None = None
) -> Exchange:
    """Change the handle, and record the new one for the clean-up."""
    reply = await (caller or account).xrpc.procedure(endpoints.UPDATE_HANDLE, {"handle": handle})
    if reply.ok:
        account.handle = handle.lower()
        factory.save(account)
    return reply


async def need_way_back(factory: AccountFactory, account: Account) -> None:
    """A supplied account cannot return to a handle that the server would refuse as a new one."""
    if not account.created:
        (await rename(factory, account, account.handle)).require()


async def change_email(
    ctx: Context,
    account: Account,
    token: str | None = None,
    *,
    address: str | None = None,
    caller: Account | None = None,
) -> Exchange:
    """Move the account to an address, by default a new one, and record it for the clean-up."""
    if not account.created and not (account.email and ctx.settings.mailbox):
        raise NeedsOption("needs --mailbox and an address that the account can return to")
    form = {"email": address or ctx.new_email()} | ({"token": token} if token else {})
    reply = await (caller or account).xrpc.procedure(endpoints.UPDATE_EMAIL, form)
    if reply.ok:
        account.email = form["email"]
        ctx.save_credentials(account)
    return reply


async def change_password(ctx: Context, account: Account, token: str | None = None) -> Exchange:
    """With a mailed token, or else as admin. The new password is recorded for the clean-up."""
    new = ctx.account_factory.signup.new_password()
    if token:
        form = {"token": token, "password": new}
        reply = await ctx.xrpc.procedure(endpoints.RESET_PASSWORD, form)
    else:
        form = {"did": account.did, "password": new}
        reply = await ctx.admin.procedure(endpoints.UPDATE_ACCOUNT_PASSWORD, form)
    if reply.ok:
        account.password = new
        ctx.save_credentials(account)
    return reply


async def delete_account(account: Account, token: str, **changes: str) -> Exchange:
    form = {"did": account.did, "password": account.password, "token": token}
    return await account.xrpc.procedure(endpoints.DELETE_ACCOUNT, form | changes)


async def resolve_at_server(ctx: Context, handle: str) -> Exchange:
    return await ctx.xrpc.query(endpoints.RESOLVE_HANDLE, {"handle": handle})


async def describe_repo(ctx: Context, did: str) -> Exchange:
    return await ctx.xrpc.query(endpoints.DESCRIBE_REPO, {"repo": did})


async def repo_status(ctx: Context, did: str) -> Exchange:
    return await ctx.xrpc.query(endpoints.GET_REPO_STATUS, {"did": did})


async def listed_repo(ctx: Context, did: str) -> dict[str, Any] | None:
    """The account's entry in listRepos, if it has one."""
    cursor = None
    for _ in range(2):
        page = await ctx.xrpc.query(endpoints.LIST_REPOS, {"limit": 1000, "cursor": cursor})
        for repo in page.need(list, "repos"):
            if isinstance(repo, dict) and repo.get("did") == did:
                return repo
        if not (cursor := cursor_of(page)):
            return None
    raise Skip("the account is not on the first pages of listRepos")


def need_disposable(account: Account) -> None:
    """For the part of a check that is too heavy for somebody's real account."""
    if not account.disposable:
        raise NeedsOption("needs --disposable-account, or an account that the run creates")


@asynccontextmanager
async def disposable_if_possible(
    ctx: Context, otherwise: AccountKind = "any"
) -> AsyncIterator[Account]:
    """For a check that does less on an account that is not disposable."""
    async with AsyncExitStack() as held:
        try:
            (account,) = await held.enter_async_context(ctx.lease("disposable"))
        except Skip:
            (account,) = await held.enter_async_context(ctx.lease(otherwise))
        yield account


def only_to_sign_in(ctx: Context) -> AbstractAsyncContextManager[Account]:
    """For a check that opens sessions of its own, and changes nothing else."""
    return disposable_if_possible(ctx, "login")
