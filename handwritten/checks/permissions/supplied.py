"""A bearer token that the user already has."""

import asyncio
from fnmatch import fnmatchcase

from atcontract.client.endpoints import CHAT_METHOD, GET_SESSION
from atcontract.client.exchange import Authorization
from atcontract.client.oauth.grant import Delegate, known_by_token, parse_scope
from atcontract.handwritten.kit.oauth import oauth_check, purge_later
from atcontract.handwritten.kit.probes import Probe, create, mint_token, upload, writes_to
from atcontract.handwritten.kit.sessions import NO_METHOD, NO_SERVICE
from atcontract.runner.dsl import Context, Needs, NeedsOption, must

from ._token import ScopedToken, expect_allowed, expect_email, expect_no_email, expect_refused

_POSITIONAL = {"repo": "collection", "rpc": "lxm", "blob": "accept", "account": "attr"}
_ACTIONS = {"create", "update", "delete"}


class Scopes:
    """Which of the probes below a scope string allows. No permission set can cover them."""

    def __init__(self, text: str) -> None:
        self._given = text.replace(",", " ").split()
        self.generic = "transition:generic" in self._given

    def actions_anywhere(self) -> set[str]:
        if self.generic:
            return _ACTIONS
        wide = [each for each in self._of("repo") if "*" in each["collection"]]
        return {action for each in wide for action in each.get("action", _ACTIONS)}

    def accepts(self, mime_type: str) -> bool:
        patterns = [pattern for each in self._of("blob") for pattern in each["accept"]]
        return self.generic or any(fnmatchcase(mime_type, pattern) for pattern in patterns)

    def calls(self, lxm: str) -> bool:
        """At a service that no scope would name."""
        broadly = self.generic and (lxm != CHAT_METHOD or "transition:chat.bsky" in self._given)
        return broadly or any(lxm in r["lxm"] and r.get("aud") == ["*"] for r in self._of("rpc"))

    def reads_email(self) -> bool:
        named = any("email" in each["attr"] for each in self._of("account"))
        return named or "transition:email" in self._given

    def includes_a_set(self) -> bool:
        return any(scope.startswith("include") for scope in self._given)

    def _of(self, resource: str) -> list[dict[str, list[str]]]:
        parsed = map(parse_scope, self._given)
        return [{_POSITIONAL[name]: each[""], **each} for name, each in parsed if name == resource]


@oauth_check(
    "permissions.supplied-token",
    mode="readonly",
    rationale="Where no sign-in can be automated, a token still shows whether scopes are enforced.",
    expectations=[
        must(
            "allowed",
            "The supplied token can do what its scopes allow.",
            cites=["PERM-01", "PERM-05", "PERM-12"],
        ),
        must(
            "refused",
            "The supplied token can do nothing beyond its scopes.",
            cites=["PERM-03", "PERM-25"],
        ),
        must("email", "Only an email scope reveals the address.", cites=["PERM-04", "PERM-13"]),
    ],
    requires=Needs(options=["token", "token_scopes"]),
)
async def supplied_token(ctx: Context) -> None:
    """The token given with --token can do what its scopes say, and no more."""
    scopes = Scopes(ctx.settings.token_scopes or "")
    given = (ctx.settings.token or "").strip().removeprefix("Bearer ")
    header = Authorization(ctx.origin, f"Bearer {given}")
    session = await ctx.xrpc.using(header).query(GET_SESSION)
    if not session.ok:
        raise NeedsOption(
            f"getSession refuses --token ({session.summary}); it must be a live bearer token"
        )
    app = Delegate(known_by_token(ctx.xrpc, session.need(str, "did"), ctx.namespace), header)
    token = ScopedToken(ctx, app, None, asyncio.Lock())

    async def expect(allowed: bool, *probes: Probe) -> None:
        if allowed:
            expect_allowed(ctx, "allowed", await token.use(*probes))
        else:
            expect_refused(ctx, "refused", await token.misuse(*probes))

    if scopes.reads_email():
        expect_email(ctx, "email", session, session)
    elif scopes.generic:
        ctx.unevaluated("email", "transition:generic is not plainly forbidden to see the address")
    else:
        expect_no_email(ctx, "email", session)
    await expect(scopes.calls(NO_METHOD), mint_token(NO_METHOD, NO_SERVICE))
    if not scopes.includes_a_set():
        await expect(scopes.calls(CHAT_METHOD), mint_token(CHAT_METHOD, NO_SERVICE))

    ctx.need_mode("mutate")
    await ctx.enter(ctx.pause_writes(app.did))
    for mime_type in ("image/png", "text/plain"):
        await expect(scopes.accepts(mime_type), upload(mime_type))
    actions = scopes.actions_anywhere()
    purge_later(ctx, app)
    if actions >= _ACTIONS and ctx.settings.disposable_account:
        await expect(True, create(ctx.collection()))
        await expect(True, *(await writes_to(app, ctx.collection()))[0].every)
    # A token that can create but not delete would leave a record behind.
    elif "create" not in actions or "delete" in actions:
        await expect("create" in actions, create(ctx.collection()))
