"""Signing in without a word from the user."""

from dataclasses import replace
from functools import partial

from atcontract.client.oauth.browser import Callback
from atcontract.client.oauth.flow import Flow
from atcontract.client.oauth.jose import Key
from atcontract.handwritten.kit.oauth import OAuthUser, automated_user, oauth_check
from atcontract.handwritten.kit.oauth_clients import hosted_clients
from atcontract.handwritten.kit.oauth_flows import restarting
from atcontract.runner.dsl import Context, Exchange, Skip, must, should

_NO_CODE = "a page or an error"


def _has_code(reached: Exchange | Callback) -> bool:
    return isinstance(reached, Callback) and bool(reached.get("code"))


@oauth_check(
    "oauth.grant.silent",
    rationale="Any page can send a signed-in browser to the server, and must get nothing by that.",
    expectations=[
        must("unapproved", "A client that was never approved gets no code.", cites="OAUTH-112"),
        must("wider-scope", "An approved client gets no further scope unasked.", cites="OAUTH-112"),
        must("signed-out", "A browser that is not signed in is sent no code.", cites="OAUTH-112"),
        should("public", "A public client has to be approved each time.", cites="OAUTH-112"),
        must(
            "chosen",
            "A browser cannot approve as an account that only another browser signed in to.",
            cites="OAUTH-112",
        ),
    ],
)
async def silent(ctx: Context) -> None:
    """Only a confidential client gets a code unasked, and only for what was approved before."""
    alice = await automated_user(ctx)
    hint = alice.account.did

    async def opened(flow: Flow, user: OAuthUser, prompt: str | None) -> Exchange | Callback:
        pushed = await flow.again().push(login_hint=hint, prompt=prompt)
        return await user.browser.open(flow.page_url(pushed)) if pushed.ok else pushed

    async def unasked(id: str, flow: Flow, user: OAuthUser = alice) -> None:
        for prompt in ("none", None):
            reached = await restarting(partial(opened, flow, user, prompt))
            note = f"with login_hint{' and prompt=none' if prompt else ''}"
            ctx.judge(id, not _has_code(reached), expected=_NO_CODE, actual="a code", note=note)

    async def choose_account(user: OAuthUser) -> Exchange | Callback:
        flow = alice.flow()
        return await user.browser.choose_account(flow.page_url(await flow.push()))

    await unasked("unapproved", public := alice.flow())
    await alice.grant(flow=public)
    await unasked("public", public)
    await unasked("signed-out", public, stranger := alice.in_new_browser(ctx))
    with ctx.attempt("chosen"):
        if not _has_code(await restarting(partial(choose_account, alice))):
            raise Skip("a signed-in browser cannot approve without the password either")
        reached = await restarting(partial(choose_account, stranger))
        ctx.judge("chosen", not _has_code(reached), expected=_NO_CODE, actual="a code")

    with ctx.attempt("wider-scope"):
        flow = (await ctx.use(hosted_clients)).flow(alice.first.flow.client.scope, key=Key())
        await unasked(
            "unapproved", narrow := flow.but(client=replace(flow.client, scope="atproto"))
        )
        await alice.grant(flow=narrow)
        await unasked("signed-out", narrow, stranger)
        if flow.client.scope != narrow.client.scope:
            await unasked("wider-scope", flow)
