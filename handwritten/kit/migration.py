"""Steps of a migration. Nothing here judges: a step that is refused raises Skip."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from atcontract.client import endpoints
from atcontract.client.forms import CAR_TYPE
from atcontract.handwritten.kit.accounts import activate
from atcontract.handwritten.kit.did_web import through_site
from atcontract.handwritten.kit.mailed_tokens import plc_token
from atcontract.handwritten.kit.plc import Identity, new_identity, next_operation
from atcontract.protocol.keys import PrivateKey
from atcontract.runner.dsl import (
    Account,
    AccountFactory,
    BrokenPrerequisite,
    Context,
    Exchange,
    Needs,
    NeedsOption,
    Skip,
    fixture,
    is_about_invites,
)


@fixture(Needs(options=["other"]))
async def other_server(ctx: Context) -> AccountFactory:
    """Creates accounts on the second server, and removes them when the run ends."""
    ctx.need_mode("lifecycle")
    return await ctx.account_factory_at("other")


def service_did(factory: AccountFactory) -> str:
    return factory.signup.description.need(str, "did")


def audiences(factory: AccountFactory) -> list[str]:
    """What a server may want as a service token's aud: the legacy form, then the present one."""
    return [service_did(factory), f"{service_did(factory)}#atproto_pds"]


async def create_for_did(
    destination: AccountFactory, did: str, token: str | None
) -> tuple[Exchange, Account | None]:
    """Ask for an account with an existing DID. Whatever is created is cleaned up."""
    form = {**await destination.signup.form(), "did": did}
    server = destination.server
    if token:
        server.transport.secrets.add(token)
        server = server.bearer(token)
    signup = replace(destination.signup, server=server)
    reply, account = await destination.attempt(form, lambda: signup.submit(form))
    if is_about_invites(reply):
        raise NeedsOption(f"needs an unused invite code for {server.origin}")
    return reply, account


async def prove_and_create(
    destination: AccountFactory, did: str, mint: Callable[[str], Awaitable[str]]
) -> tuple[Exchange, Account | None]:
    """Ask with a token from `mint` for each form of the audience in turn, until one is taken."""
    refusals = []
    for audience in audiences(destination):
        reply, account = await create_for_did(destination, did, await mint(audience))
        if not account and "expired" in reply.summary.lower():
            # The token lasts a minute, which a signup can spend behind the run's others.
            reply, account = await create_for_did(destination, did, await mint(audience))
        if account:
            return reply, account
        refusals.append(reply)
    return refusals[0], None


async def create_for(ctx: Context, identity: Identity) -> tuple[Exchange, Account | None]:
    """Ask the target for an account with a DID that the run controls."""

    async def mint(audience: str) -> str:
        return identity.service_token(audience, endpoints.CREATE_ACCOUNT)

    return await prove_and_create(ctx.account_factory, identity.did, mint)


async def create_for_web(ctx: Context, identity: Identity) -> tuple[Exchange, Account | None]:
    """The same for a did:web, whose document the server has to fetch from the run's site."""
    return await through_site(lambda: create_for(ctx, identity), lambda outcome: outcome[1])


async def start_migration(ctx: Context) -> tuple[Identity, Account]:
    """A DID that the run controls, and its deactivated account on the target."""
    identity = await new_identity(ctx)
    reply, account = await create_for(ctx, identity)
    if account is None:
        raise BrokenPrerequisite(
            f"needs an account for an existing DID, but createAccount got {reply.summary}"
        )
    return identity, account


async def import_repo(account: Account, car: bytes) -> Exchange:
    headers = {"Content-Type": CAR_TYPE}
    return await account.xrpc.procedure(endpoints.IMPORT_REPO, body=car, headers=headers)


async def recommended_credentials(account: Account) -> dict[str, Any]:
    return (await account.xrpc.query(endpoints.GET_RECOMMENDED_DID_CREDENTIALS)).need(dict)


async def sign_operation(account: Account, token: str | None, **changes: Any) -> Exchange:
    form = changes | ({"token": token} if token else {})
    return await account.xrpc.procedure(endpoints.SIGN_PLC_OPERATION, form)


async def host_signed_operation(
    ctx: Context, account: Account, changes: dict[str, Any]
) -> dict[str, Any]:
    """A PLC operation that the account's present host signs, given a mailed token."""
    signed = await sign_operation(account, await plc_token(ctx, account), **changes)
    return signed.need(dict, "operation")


async def submit_operation(account: Account, operation: dict[str, Any]) -> Exchange:
    return await account.xrpc.procedure(endpoints.SUBMIT_PLC_OPERATION, {"operation": operation})


async def own_signed_operation(
    ctx: Context, identity: Identity, arrived: Account
) -> dict[str, Any]:
    """The PLC operation that hands the identity to the server of `arrived`."""
    return await next_operation(
        ctx, identity.did, identity.key, await recommended_credentials(arrived)
    )


async def finish_migration(ctx: Context, identity: Identity, arrived: Account) -> None:
    (await submit_operation(arrived, await own_signed_operation(ctx, identity, arrived))).require()
    (await activate(arrived)).require()


async def create_recoverable(factory: AccountFactory) -> tuple[Identity, Account]:
    """A new account with a recovery key that the run holds. That key signs no commit or token."""
    key = PrivateKey.generate()
    form = {**await factory.signup.form(), "recoveryKey": key.public_key.did_key}
    reply, account = await factory.attempt(form)
    if account is None:
        raise Skip(f"needs an account with a recovery key, but createAccount got {reply.summary}")
    return Identity(account.did, key), account
