"""Steps that take a mailed token. Each raises Skip where the server or the run cannot do it."""

from atcontract.client import endpoints
from atcontract.runner.dsl import Account, Context, Exchange, Skip

# In the usual form, so that it is refused for being unknown.
WRONG_TOKEN = "AAAAA-22222"


async def _mailed(ctx: Context, account: Account, nsid: str) -> str:
    return await ctx.mailed_token(account, lambda: account.xrpc.procedure(nsid))


async def confirmation_token(ctx: Context, account: Account) -> str:
    return await _mailed(ctx, account, endpoints.REQUEST_EMAIL_CONFIRMATION)


async def confirm(account: Account, token: str, address: str | None = None) -> Exchange:
    form = {"email": address or account.email, "token": token}
    return await account.xrpc.procedure(endpoints.CONFIRM_EMAIL, form)


async def confirm_email(ctx: Context, account: Account) -> Exchange:
    return (await confirm(account, await confirmation_token(ctx, account))).require()


async def email_change_token(ctx: Context, account: Account) -> str:
    """Only an account whose address is confirmed is sent one."""

    async def ask() -> Exchange:
        reply = await account.xrpc.procedure(endpoints.REQUEST_EMAIL_UPDATE)
        if reply.get("tokenRequired") is False:
            raise Skip("needs a server that asks for a token to change this email address")
        return reply

    return await ctx.mailed_token(account, ask)


async def password_reset_token(ctx: Context, account: Account) -> str:
    form = {"email": account.email}
    return await ctx.mailed_token(
        account, lambda: account.server.procedure(endpoints.REQUEST_PASSWORD_RESET, form)
    )


async def deletion_token(ctx: Context, account: Account) -> str:
    return await _mailed(ctx, account, endpoints.REQUEST_ACCOUNT_DELETE)


async def plc_token(ctx: Context, account: Account) -> str:
    if not account.created:
        raise Skip("needs a new account: a PLC operation cannot be taken back")
    return await _mailed(ctx, account, endpoints.REQUEST_PLC_OPERATION_SIGNATURE)
