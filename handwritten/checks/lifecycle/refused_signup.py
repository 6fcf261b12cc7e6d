"""Telling a signup that is broken from one that is closed.

A server may refuse anyone an account. So only a crash is a finding, or a reason that is untrue.
"""

import re
import secrets
from functools import partial

from atcontract.client.account import create_session
from atcontract.client.effects import input_of
from atcontract.client.endpoints import CREATE_ACCOUNT, CREATE_INVITE_CODE, CREATE_SESSION
from atcontract.handwritten.kit.accounts import second_account
from atcontract.runner.dsl import HANDLE_PREFIX, Context, Exchange, Needs, Skip, must

from . import lifecycle_check
from ._shared import CODE_WORKS, lexicon

_SIGNUP = lexicon("server.createAccount")
# No error name says it: HandleNotAvailable is also what a reserved handle gets.
_TAKEN = re.compile(
    r"(e-?mail( address)?|handle) ?(is |has )?(already )?(been )?(taken|in use|registered|exists)",
    re.IGNORECASE,
)


@lifecycle_check(
    "account.signup.possible",
    mode="mutate",
    authority="lexicon",
    rationale="A server whose signup is broken looks just like one that is closed.",
    expectations=[
        must("answered", "A valid signup does not crash the server.", cites=_SIGNUP),
        must("input-read", "A valid signup is not refused as if it were empty.", cites=_SIGNUP),
        must("names-free", "A new handle or email address is not said to be taken.", cites=_SIGNUP),
        CODE_WORKS,
    ],
    requires=Needs(endpoints=[CREATE_ACCOUNT]),
)
async def possible(ctx: Context) -> None:
    """A valid signup succeeds, or is refused as a matter of policy."""
    signup = ctx.account_factory.signup
    try:
        await ctx.use(second_account)
    except Skip:
        if (first := ctx.account_factory.refusal) is None:
            raise
        await _judge_refusal(ctx, first)
    for id in ("answered", "input-read", "names-free"):
        ctx.holds(id)
    if ctx.description.get("inviteCodeRequired") is True and not signup.access.invite_codes:
        ctx.holds("code-works")
    ctx.unevaluated("code-works", f"the run's accounts needed no code from {CREATE_INVITE_CODE}")


async def _judge_refusal(ctx: Context, first: Exchange) -> None:
    """Sign up once more, and skip unless that succeeds."""
    await ctx.need_served(first)
    # The run's addresses differ only after a plus sign, so a server may count them as one.
    unrelated = f"{HANDLE_PREFIX}{secrets.token_hex(8)}@example.com"
    form = await ctx.account_factory.signup.form()
    if not ctx.settings.email:
        form["email"] = unrelated
    again, _ = await ctx.account_factory.attempt(form)
    if again.ok:
        return
    both = first, again
    if all(reply.status == 500 for reply in both):
        ctx.expect_ok("answered", again)
    elif all(_says_taken(ctx, reply) for reply in both):
        ctx.expect_ok("names-free", again)
    elif all(_denies_minted_code(ctx, reply) for reply in both):
        ctx.expect_ok("code-works", again)
    elif await _ignores_input(ctx, again):
        ctx.expect_ok("input-read", again, note="{} gets the same answer, as in createSession")
    raise Skip(f"needs a server that takes signups, but createAccount got {again.summary}")


def _says_taken(ctx: Context, reply: Exchange) -> bool:
    """The address that the user gave with --email may well have an account."""
    said = _TAKEN.search(reply.summary)
    return said is not None and (said[1].lower() == "handle" or not ctx.settings.email)


def _denies_minted_code(ctx: Context, reply: Exchange) -> bool:
    given = ctx.account_factory.signup.access.invite_codes
    minted = input_of(reply.request).get("inviteCode") not in (None, *given)
    return minted and reply.error == "InvalidInviteCode"


async def _ignores_input(ctx: Context, refusal: Exchange) -> bool:
    """Whether a signup and a login each get the answer that an empty object gets.

    So does a call that is switched off, but that is refused alike with no body at all.
    """
    if refusal.status not in (400, 422):
        return False
    password = ctx.account_factory.signup.new_password()
    login = await create_session(ctx.xrpc, ctx.new_handle(), password)
    for nsid, valid in ((CREATE_ACCOUNT, refusal), (CREATE_SESSION, login)):
        send = partial(ctx.xrpc.procedure, nsid, audited=False, repeatable=True)
        empty, bodiless = await send({}), await send()
        if not valid.summary == empty.summary != bodiless.summary:
            return False
    return True
