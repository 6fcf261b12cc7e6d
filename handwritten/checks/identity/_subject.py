"""The account whose identity is examined."""

from dataclasses import dataclass
from typing import Any

from atcontract.client.errors import Forbidden
from atcontract.client.identity import document_url
from atcontract.handwritten.kit.accounts import describe_repo
from atcontract.handwritten.kit.deployment import is_development
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.protocol.syntax import is_handle
from atcontract.runner.dsl import Context, Exchange, Inconclusive, Skip, fixture


@dataclass(frozen=True)
class HostedIdentity:
    """An account's identity, as the server describes it and as the network finds it."""

    did: str
    described: Exchange
    # The request for the DID document, or why there is no answer.
    lookup: Exchange | Skip | Inconclusive

    @property
    def handle(self) -> str:
        handle = self.described.need(str, "handle").lower()
        if not is_handle(handle):
            raise Skip("needs describeRepo to give a valid handle")
        return handle

    @property
    def published(self) -> Exchange | None:
        """The answer that holds the document as everyone else sees it."""
        found = self.lookup
        if isinstance(found, Exchange) and found.ok and isinstance(found.json, dict):
            return found
        return None

    @property
    def source(self) -> Exchange:
        return self.published or self.described

    @property
    def document(self) -> dict[str, Any]:
        """As published, or failing that, the server's own copy."""
        return self.published.need(dict) if self.published else self.described.need(dict, "didDoc")


async def _has_changed(ctx: Context, seen: HostedIdentity) -> bool:
    """A holder may change the handle or the document between two reads of the run."""
    now = await _read_identity(ctx, seen.did)
    return (now.described.json, now.source.json) != (seen.described.json, seen.source.json)


@fixture(changed=_has_changed)
async def subject(ctx: Context) -> HostedIdentity:
    return await _read_identity(ctx, (await ctx.use(hosted)).did)


async def _read_identity(ctx: Context, did: str) -> HostedIdentity:
    async with ctx.pause_writes(did, reading=True):
        described = await describe_repo(ctx, did)
        try:
            return HostedIdentity(did, described, await _look_up(ctx, did))
        except (Skip, Inconclusive) as problem:
            return HostedIdentity(did, described, problem)


async def _look_up(ctx: Context, did: str) -> Exchange:
    # A development server's accounts are seldom in the public directory.
    directory = ctx.settings.plc_url if is_development(ctx) else ctx.directory
    try:
        return await ctx.fetch("GET", document_url(did, directory))
    except Forbidden as problem:
        raise Skip(f"{problem}; --dns-server or --connect-to can route it") from None
