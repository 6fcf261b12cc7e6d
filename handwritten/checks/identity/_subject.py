"""The account whose identity is examined, and what kind of server hosts it."""

from dataclasses import dataclass
from typing import Any

from yarl import URL

from atcontract.client.errors import Forbidden
from atcontract.client.identity import document_url
from atcontract.handwritten.kit.accounts import describe_repo
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.protocol.syntax import is_handle
from atcontract.runner.dsl import Context, Exchange, NoAnswer, Skip, fixture

_PRIVATE_ENDINGS = (".test", ".localhost", ".local", ".internal")


@dataclass(frozen=True)
class HostedIdentity:
    """An account's identity, as the server describes it and as the network finds it."""

    did: str
    described: Exchange
    # The request for the DID document, or why there is no answer.
    lookup: Exchange | Skip | NoAnswer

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


@fixture()
async def subject(ctx: Context) -> HostedIdentity:
    did = (await ctx.use(hosted)).did
    async with ctx.pause_writes(did):
        described = await describe_repo(ctx, did)
        try:
            return HostedIdentity(did, described, await _look_up(ctx, did))
        except (Skip, NoAnswer) as problem:
            return HostedIdentity(did, described, problem)


async def _look_up(ctx: Context, did: str) -> Exchange:
    # A development server's accounts are seldom in the public directory.
    directory = ctx.settings.plc_url if is_development(ctx) else ctx.directory
    try:
        return await ctx.fetch("GET", document_url(did, directory))
    except Forbidden as problem:
        raise Skip(f"{problem}; --dns-server or --connect-to can route it") from None


def is_development(ctx: Context) -> bool:
    """Whether the target has an address that the rest of the network could not use."""
    url = URL(ctx.origin)
    host = url.raw_host or ""
    return url.scheme == "http" or not is_handle(host) or host.endswith(_PRIVATE_ENDINGS)


def hands_out(ctx: Context, handle: str) -> bool:
    """Whether the handle is under a domain that the server hands out."""
    domains = ctx.description.get("availableUserDomains")
    listed = domains if isinstance(domains, list) else []
    return any(f".{handle}".endswith(f".{str(each).strip('.').lower()}") for each in listed)
