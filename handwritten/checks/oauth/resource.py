"""An access token at the PDS."""

from functools import partial

from atcontract.client.endpoints import GET_SESSION
from atcontract.client.forms import repo_ref
from atcontract.client.oauth.grant import Grant
from atcontract.client.oauth.jose import Key, unique, withheld
from atcontract.handwritten.kit.accounts import (
    deactivate,
    reactivate,
    second_account,
    set_takedown,
    try_write,
)
from atcontract.handwritten.kit.forgery import forgeries
from atcontract.handwritten.kit.oauth import new_user, oauth_check, user
from atcontract.handwritten.kit.oauth_flows import expect_no_grant
from atcontract.handwritten.kit.probes import Probe, create, mint_token, query, upload
from atcontract.runner.dsl import Account, Context, Skip, divergence, must

from ._rejection import REJECTION, expect_rejection


@oauth_check(
    "oauth.resource.access",
    rationale="A token has to work for its holder on every endpoint, and for nobody else on any.",
    expectations=[
        must("session", "getSession takes an OAuth token and names its account.", cites="OAUTH-67"),
        must("no-proof", "An access token is refused without a proof.", cites="OAUTH-78"),
        must("other-key", "An access token is refused with another key's proof.", cites="OAUTH-78"),
        must("bearer", "An access token is refused under the Bearer scheme.", cites="OAUTH-79"),
        must("forged", "An altered or invented token is refused.", cites="OAUTH-96"),
        must(
            "refresh-token", "A refresh token does not work as an access token.", cites="OAUTH-96"
        ),
        must("other-account", "A token cannot write to another repository.", cites="OAUTH-96"),
    ],
)
async def access(ctx: Context) -> None:
    """The PDS takes an access token only with the key that it is bound to."""
    alice = await user(ctx)
    grant = await alice.session(ctx)
    session = await grant.get_session()
    if ctx.expect_ok("session", session):
        ctx.expect("session", session.get("did"), equals=alice.account.did)
    unproven = grant.flow.but(proof=withheld)
    thieves = [
        ("no-proof", grant.app(unproven)),
        ("other-key", grant.app(grant.flow.but(key=Key()))),
        ("bearer", grant.app(unproven, scheme="Bearer")),
    ]

    async def refused(probe: Probe, *more: tuple[str, Account]) -> None:
        async with alice.writing:
            control = await probe.send(grant.app())

        async def steal(id: str, thief: Account) -> None:
            ctx.expect_refused(id, await probe.send(thief), control=control)

        await ctx.gather(*(steal(*each) for each in [*thieves, *more]))

    impostors: list[tuple[str, Account]] = [
        ("bearer", grant.app(scheme="Bearer")),
        *(("forged", grant.app(token=token)) for token in _forgeries(grant).values()),
    ]
    if isinstance(refresh_token := grant.reply.get("refresh_token"), str):
        impostors.append(("refresh-token", grant.app(token=refresh_token)))
    await ctx.gather(
        refused(query(GET_SESSION), *impostors),
        refused(create(ctx.collection())),
        refused(upload("text/plain")),
        refused(mint_token()),
    )
    with ctx.attempt("other-account"):
        victim, collection = await ctx.use(second_account), ctx.collection()
        async with alice.writing:
            control = await create(collection).send(grant.app())
        reply = await try_write(grant.app(), collection, repo=victim.did)
        # Some servers ignore `repo`, and write to the token's own repository.
        if not str(reply.get("uri")).startswith(f"at://{alice.account.did}/"):
            ctx.expect_refused("other-account", reply, control=control)


def _forgeries(grant: Grant) -> dict[str, str]:
    return {"a made-up value": unique(), **forgeries(grant.access_token)}


@oauth_check(
    "oauth.resource.rejection",
    rationale="Clients refresh only on this answer. On any other they stay signed in, and broken.",
    expectations=REJECTION,
)
async def rejection(ctx: Context) -> None:
    """The PDS says so in the standard way when it rejects a token."""
    alice = await user(ctx)
    grant = await alice.session(ctx)
    (await grant.get_session()).require()

    async def rejected(case: str, token: str) -> None:
        app = grant.app(token=token)
        for reply in (await app.xrpc.query(GET_SESSION), await upload("text/plain").send(app)):
            if not reply.ok:
                expect_rejection(ctx, reply, case)

    await ctx.gather(
        *(rejected(f"a token with {how}", token) for how, token in _forgeries(grant).items())
    )
    if alice.account.disposable and "revocation_endpoint" in alice.clients.provider.metadata:
        await grant.flow.revoke(grant.refresh_token)
        await rejected("a revoked token", grant.access_token)


@oauth_check(
    "oauth.resource.inactive-account",
    mode="lifecycle",
    rationale="OAuth tokens take a path of their own through a server, which can miss the status.",
    expectations=[
        must("deactivated", "A token cannot write for a deactivated account.", cites="ACCT-08"),
        divergence(
            "taken-down",
            "A token cannot write after a takedown.",
            cites="reference:takedown-writes",
        ),
        divergence(
            "no-new-token",
            "A taken-down account cannot sign in to an app.",
            cites="reference:takedown-writes",
        ),
    ],
)
async def inactive_account(ctx: Context) -> None:
    """An app cannot write for an account that is not active."""
    alice = await new_user(ctx, or_supplied=True)
    owner, write = alice.account, create(ctx.collection()).send
    app = alice.granted(alice.first).app()
    control = (await write(app)).require()
    with ctx.attempt("deactivated"):
        if not owner.created:
            ctx.defer(lambda: reactivate(owner))
        (await deactivate(owner)).require()
        ctx.expect_refused("deactivated", await write(app), control=control)
        (await reactivate(owner)).require()
    if not owner.created:
        raise Skip("needs a new account: admin calls change only the run's own")
    take_down = partial(set_takedown, ctx.admin, repo_ref(owner.did))
    # Deactivating may have ended the first session.
    app = (await alice.session(ctx)).app()
    control = await write(app)
    (await take_down(True)).require()
    ctx.defer(lambda: take_down(False))
    ctx.expect_refused("taken-down", await write(app), control=control)
    expect_no_grant(ctx, "no-new-token", await alice.in_new_browser(ctx).attempt())
