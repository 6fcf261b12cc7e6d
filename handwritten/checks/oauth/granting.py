"""From the user's approval to the first tokens."""

from yarl import URL

from atcontract.client.endpoints import CREATE_APP_PASSWORD
from atcontract.client.oauth.browser import Callback, Declined
from atcontract.client.oauth.drivers.form import HtmlForm
from atcontract.client.oauth.flow import Flow
from atcontract.client.oauth.jose import unique
from atcontract.handwritten.kit.accounts import second_account
from atcontract.handwritten.kit.oauth import automated_user, first_user, oauth_check
from atcontract.handwritten.kit.oauth_flows import expect_no_grant
from atcontract.handwritten.kit.sessions import add_app_password
from atcontract.runner.dsl import BrokenPrerequisite, Context, Exchange, Needs, Skip, must, should

from ._libraries import NO_ASSERTION
from ._token_response import TOKEN_RESPONSE, expect_token_response

_REDIRECT = [
    must(
        "redirect",
        "After approving or denying, the user is sent to the redirect_uri.",
        cites="OAUTH-49",
    ),
    must("state", "The state comes back unchanged, in the redirect's query.", cites="OAUTH-49"),
    must("iss", "The redirect's query names the issuer as iss.", cites="OAUTH-48"),
]


def _expect_redirect(ctx: Context, flow: Flow, callback: Callback) -> None:
    bare = callback.url.with_query(None).with_fragment(None)
    ctx.expect("redirect", str(bare), equals=str(URL(flow.client.redirect_uri)), on=callback.reply)
    ctx.expect("state", callback.url.query.get("state"), equals=flow.state, on=callback.reply)
    ctx.expect("iss", callback.url.query.get("iss"), equals=flow.provider.issuer, on=callback.reply)


def _forgot_the_request(flow: Flow, refusal: Exchange) -> bool:
    """Any other refusal on the way may be of the account, or of a driver that is out of date."""
    request, page = refusal.request, flow.provider.endpoint("authorization")
    at_the_page = request.safe and request.url.startswith(f"{page}?")
    return refusal.status == 400 and (at_the_page or "unknown request" in refusal.summary.lower())


@oauth_check(
    "oauth.grant.code-flow",
    rationale="Client libraries check each of these, and refuse the session when one is wrong.",
    expectations=[
        *_REDIRECT,
        must(
            "code", "Approval puts a code in the redirect's query.", cites=["OAUTH-49", "OAUTH-83"]
        ),
        must("exchanged", "An authorization code can be exchanged for tokens.", cites="OAUTH-67"),
        *TOKEN_RESPONSE,
        must("sub", "The token response gives the account's DID as sub.", cites="OAUTH-36"),
        should("lifetime", "The access token lasts under 30 minutes.", cites="OAUTH-62"),
        should(
            "advertised", "A granted transitional scope is in scopes_supported.", cites="OAUTH-13"
        ),
    ],
)
async def code_flow(ctx: Context) -> None:
    """A user signs in and approves, and the client gets tokens."""
    alice = await ctx.use(first_user)
    flow, callback = alice.first.flow, alice.first.callback
    last = alice.first.last
    if callback is None and last and (last.status >= 500 or _forgot_the_request(flow, last)):
        ctx.expect_ok("redirect", last, note="signing in and approving")
    # A person may really deny, and a server may have its reasons to turn a supplied account away.
    surely_approved = alice.account.created and alice.automated and not alice.automated.guesses
    if callback is None or (callback.get("error") == "access_denied" and not surely_approved):
        raise alice.first.stopped or Skip("the request was not approved")
    _expect_redirect(ctx, flow, callback)
    ctx.expect("code", [*callback.url.query], contains="code", on=callback.reply)
    ctx.expect_ok("exchanged", tokens := alice.first.tokens)
    expect_token_response(ctx, tokens.require(), "access_token", "refresh_token")
    if alice.automated:
        ctx.expect("sub", tokens.get("sub"), equals=alice.account.did, on=tokens)
    if type(lifetime := tokens.get("expires_in")) is int:
        ctx.expect("lifetime", lifetime, below=30 * 60, on=tokens)
    for scope in alice.granted(alice.first).scopes:
        if scope.startswith("transition:"):
            listed = flow.provider.metadata.get("scopes_supported")
            ctx.expect("advertised", listed, contains=scope, on=tokens)


@oauth_check(
    "oauth.grant.client-variety",
    rationale="Client libraries differ in these ways, so a server can work with one and no other.",
    expectations=[
        must("state", "A state that needs escaping comes back unchanged.", cites="OAUTH-49"),
        must("empty-parameters", "An empty token parameter counts as absent.", cites="OAUTH-89"),
        must("redirect-query", "The query of a redirect_uri is kept.", cites="OAUTH-101"),
        should("fragment", "The fragment response mode works if it is offered.", cites="OAUTH-102"),
    ],
)
async def client_variety(ctx: Context) -> None:
    """The flow works for clients that use it in less common, valid ways."""
    alice = await automated_user(ctx)

    async def approved(id: str, flow: Flow, **fields: str) -> Callback:
        tried = await alice.attempt_once(flow, redeem=False, **fields)
        if tried.callback is None:
            # The same steps worked for the first grant.
            ctx.judge(id, False, expected="a redirect", actual=str(tried.stopped), on=tried.last)
            raise BrokenPrerequisite(f"rests on {id}, which is broken")
        return tried.callback

    with ctx.attempt():
        back = await approved("state", flow := alice.flow().but(state=f"{unique()} +&=%2F#"))
        ctx.expect("state", back.get("state"), equals=flow.state, on=back.reply)
    with ctx.attempt():
        back = await approved("redirect-query", alice.clients.flow(redirect_query="?app=one"))
        ctx.expect("redirect-query", back.url.query.get("app"), equals="one", on=back.reply)
    with ctx.attempt():
        tried = await alice.attempt(redeem=False)
        ctx.expect_ok("empty-parameters", await tried.flow.redeem(tried.code, **NO_ASSERTION))
    # By RFC 8414, a server that lists no modes offers query and fragment.
    if "fragment" in str(flow.provider.metadata.get("response_modes_supported", "fragment")):
        back = await approved("fragment", alice.flow(), response_mode="fragment")
        names = [*URL(f"?{back.url.raw_fragment}").query]
        ctx.expect("fragment", names, contains="code", on=back.reply)
    else:
        ctx.unevaluated("fragment", "response_modes_supported does not list it")


@oauth_check(
    "oauth.grant.consent",
    rationale="Only the account's owner may let an app in, and a refusal has to reach the app.",
    expectations=[
        must("denied", "Denying gives access_denied and no code.", cites="OAUTH-104"),
        should("final", "A request that was denied cannot be approved later.", cites="OAUTH-100"),
        *_REDIRECT,
        must("password", "A wrong password leads to no tokens.", cites="OAUTH-83"),
        must("hint-accepted", "A handle or DID is taken as login_hint.", cites="OAUTH-92"),
        should(
            "hint-binds", "Only the account that login_hint names can approve.", cites="OAUTH-84"
        ),
    ],
)
async def consent(ctx: Context) -> None:
    """The user decides, and only the right user."""
    alice = await automated_user(ctx)
    for hint in (alice.account.handle, alice.account.did):
        ctx.expect_ok("hint-accepted", await alice.flow().push(login_hint=hint), note=hint)
    with ctx.attempt("hint-binds"):
        hint = (await ctx.use(second_account)).did
        expect_no_grant(ctx, "hint-binds", await alice.attempt(login_hint=hint))
    if alice.account.created:
        expect_no_grant(ctx, "password", await alice.in_new_browser(ctx, unique()).attempt())
    else:
        ctx.unevaluated("password", "a wrong password could lock a supplied account")
    flow, denying = alice.flow(), alice.in_new_browser(ctx)
    try:
        callback = await denying.browser.deny(url := flow.page_url(await flow.push()))
    except Declined as declined:
        if declined.reply.ok and HtmlForm.recognises(declined.reply):
            ctx.unevaluated("denied", "found no button that denies the request")
        else:
            expected = "a redirect with access_denied"
            ctx.judge("denied", False, expected=expected, actual=str(declined), on=declined.reply)
        return
    outcome = "a code" if callback.get("code") else callback.get("error")
    if ctx.expect("denied", outcome, equals="access_denied", on=callback.reply):
        _expect_redirect(ctx, flow, callback)
        with ctx.attempt("final"):
            expect_no_grant(ctx, "final", await denying.attempt(flow, url=url))


@oauth_check(
    "oauth.grant.app-password",
    rationale="An app with an app password could otherwise grant itself every scope there is.",
    expectations=[
        must(
            "refused",
            "An app password does not get an app more than it has itself.",
            cites="XRPC-28",
        )
    ],
    requires=Needs(endpoints=[CREATE_APP_PASSWORD]),
)
async def app_password(ctx: Context) -> None:
    """An app password cannot approve a request for control of the identity."""
    alice, scope = await automated_user(ctx), "identity:*"
    if not alice.account.created:
        raise Skip("a refused password could lock a supplied account")
    (await alice.grant(scope)).need_scope(scope)
    password = (await add_app_password(ctx, alice.account)).need(str, "password")
    tried = await alice.in_new_browser(ctx, password).attempt(alice.flow(scope))
    if tried.granted:
        ctx.expect("refused", alice.granted(tried).scopes, lacks=scope, on=tried.last)
    else:
        expect_no_grant(ctx, "refused", tried)
