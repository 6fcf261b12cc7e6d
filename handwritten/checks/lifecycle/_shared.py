"""What the lifecycle checks have in common."""

import asyncio
from collections.abc import Awaitable, Callable

from atcontract.client.endpoints import CREATE_ACCOUNT, IMPORT_REPO
from atcontract.handwritten.kit.accounts import Step, describe_repo, resolve_at_server
from atcontract.handwritten.kit.migration import start_migration
from atcontract.handwritten.kit.plc import Identity
from atcontract.runner.dsl import (
    Account,
    Context,
    Exchange,
    Expectation,
    Inconclusive,
    Needs,
    NeedsOption,
    NoMail,
    Skip,
    fixture,
    is_about_invites,
    must,
)

NEEDS_IMPORT = Needs(endpoints=[IMPORT_REPO])
FIRST_WRITE = [
    must(
        "rev-rises",
        "The first write after a migration has a revision above the former host's.",
        cites="ACCT-09",
        # On a slow move, the server's clock passes that revision by itself.
        intermittent=True,
    ),
    must(
        "new-key-signs",
        "The first write after a migration verifies under the DID's new key.",
        cites="REPO-07",
    ),
]
CODE_WORKS = must(
    "code-works",
    "An invite code that was just minted is not said to be invalid.",
    cites=["lexicon:com.atproto.server.createInviteCode#main"],
)
_RESERVED = ("local", "onion", "alt", "arpa", "example", "internal", "invalid", "localhost")


def lexicon(method: str) -> str:
    """The citation of a method such as `server.deleteAccount`."""
    return f"lexicon:com.atproto.{method}#main"


def reserved_handles(ctx: Context, *, every: bool) -> list[str]:
    """New handles under reserved TLDs, except one that a development server itself uses.

    Two are enough for a server that refuses any domain which does not resolve, as none can.
    """
    label, *_, own = ctx.new_handle().split(".")
    handles = [f"{label}.{tld}" for tld in _RESERVED if tld != own or not ctx.loopback]
    return handles if every else handles[:2]


async def sign_up(ctx: Context, proof: str | None = None, **changes: str | None) -> Exchange:
    """The answer to a valid signup with these changes, of which None leaves a field out.

    `proof` is the service token that goes with an existing `did`.
    """
    signup = ctx.account_factory.signup
    if "inviteCode" in changes:
        # The usual form would mint a code that nothing then spends.
        form = {"handle": ctx.new_handle(), "email": ctx.new_email()}
        form["password"] = signup.new_password()
    else:
        form = await signup.form()
    form = {name: value for name, value in (form | changes).items() if value is not None}
    replies: list[Exchange] = []
    caller = ctx.xrpc
    if proof:
        ctx.secrets.add(proof)
        caller = caller.bearer(proof)

    async def send() -> Exchange:
        replies.append(await caller.procedure(CREATE_ACCOUNT, form))
        return replies[0]

    try:
        await ctx.account_factory.attempt(form, send)
    except Skip:
        # An account that should not have been made may be of no use, but the answer stands.
        if not replies:
            raise
    if is_about_invites(replies[0]) and "inviteCode" not in changes:
        raise NeedsOption("needs another unused invite code")
    return replies[0]


async def vouched_for(ctx: Context, did: str, handle: str) -> bool:
    """Whether the server tells others that the handle is the account's own."""
    described = await describe_repo(ctx, did)
    if described.get("handle") == handle and described.get("handleIsCorrect"):
        return True
    return bool((await resolve_at_server(ctx, handle)).get("did") == did)


async def reversibly(
    ctx: Context, id: str, change: Step, undo: Step, *, remedy: str
) -> Callable[[], Awaitable[bool]]:
    """Make a change that is undone however the check ends, and judge the undoing as `id`.

    Returns a way to undo it sooner, which tells whether that worked.
    """
    # Shielded, as an abandoned request could reach the server after the one that undoes it.
    sending = asyncio.ensure_future(change())
    undone = False

    async def undo_once() -> bool:
        nonlocal undone
        (sent,) = await asyncio.gather(sending, return_exceptions=True)
        if undone or (isinstance(sent, Exchange) and 400 <= sent.status < 500):
            return True
        with ctx.attempt(id):
            try:
                reply = await undo()
            except Inconclusive as problem:
                raise Inconclusive(f"{problem}; {remedy}") from problem
            undone = reply.ok
            # A change that got a 5xx may never have been made, so its undoing is not judged.
            if not isinstance(sent, Exchange) or sent.ok:
                ctx.expect_ok(id, reply, note=remedy)
        return undone

    ctx.defer(undo_once)
    (await asyncio.shield(sending)).require()
    return undo_once


@fixture()
async def unfinished_migration(ctx: Context) -> tuple[Identity, Account]:
    """An account that is never activated, for checks that do not touch the same part of it."""
    return await start_migration(ctx)


def mailed(*methods: str) -> Expectation:
    """The expectation that `expect_mail` judges."""
    names = " and ".join(method.partition(".")[2] for method in methods)
    rule = f"The mail with the token arrives after {names}."
    return must("mailed", rule, cites=[*map(lexicon, methods)])


async def expect_mail(ctx: Context, asking: Awaitable[str]) -> str:
    """The mailed token. Its absence is a finding only once other mail has been seen to arrive."""
    try:
        token = await asking
    except NoMail as missing:
        ctx.judge("mailed", False, expected="a mail", actual="none", on=missing.asked)
        raise
    ctx.holds("mailed")
    return token
