"""From the handle to the DID, by DNS and by HTTPS, with what to fix where that fails."""

import asyncio
from dataclasses import dataclass

from yarl import URL

from atcontract.client.errors import Forbidden, GatewayError, TimedOut, TlsFailed, Unresolved
from atcontract.client.identity import (
    WELL_KNOWN_DID,
    claimed_handle,
    did_in,
    dids_in,
    fetch_well_known,
    handle_records,
)
from atcontract.handwritten.kit.deployment import behind_entryway, hands_out, is_development
from atcontract.runner.dsl import Context, Exchange, Inconclusive, NoAnswer, Skip, must, should

from . import identity_check
from ._subject import subject


@dataclass(frozen=True)
class _Resolution:
    handle: str
    # None where DNS could not be asked.
    records: list[str] | None
    page: Exchange | NoAnswer | Forbidden

    @property
    def by_dns(self) -> list[str]:
        return dids_in(self.records or [])

    @property
    def reply(self) -> Exchange | None:
        return self.page if isinstance(self.page, Exchange) else None

    @property
    def did(self) -> str | None:
        """DNS wins over HTTPS. Records that disagree leave it to HTTPS."""
        if len(self.by_dns) == 1:
            return self.by_dns[0]
        return did_in(self.reply) if self.reply else None

    def __str__(self) -> str:
        records = "not asked" if self.records is None else self.records or "no record"
        web = self.page
        if isinstance(web, Exchange):
            what = did_in(web) or f"{web.status} {web.media_type}".strip()
            return f"DNS: {records}; {web.request.url}: {what}"
        return f"DNS: {records}; {web}"


async def _resolve(ctx: Context, handle: str, *, at_target: bool) -> _Resolution:
    async def records() -> list[str] | None:
        # No public resolver knows a .test name.
        if handle.endswith(".test") and not ctx.settings.dns_server:
            return None if is_development(ctx) else []
        try:
            return await handle_records(ctx.xrpc, handle)
        except NoAnswer:
            return None

    async def page() -> Exchange | NoAnswer | Forbidden:
        try:
            if at_target:
                return await ctx.fetch("GET", WELL_KNOWN_DID, headers={"Host": handle})
            return await fetch_well_known(ctx.xrpc, handle)
        except GatewayError as problem:
            # It outlasted the retries, and any client would meet it.
            return problem.exchange
        except (NoAnswer, Forbidden) as problem:
            return problem

    return _Resolution(handle, *await asyncio.gather(records(), page()))


def _remedy(ctx: Context, found: _Resolution, did: str) -> str:
    handle, page = found.handle, found.page
    record = f'the TXT record _atproto.{handle} with the value "did={did}"'
    if found.by_dns:
        return f"keep only {record}"
    if any(did in each for each in found.records or []):
        return f"correct {record}, with nothing before or after it"
    names = f"*.{handle.partition('.')[2]}" if hands_out(ctx, handle) else handle
    if isinstance(page, Exchange) and did_in(page):
        web = f"make {WELL_KNOWN_DID} on {handle} answer {did}"
    elif isinstance(page, Exchange):
        web = f"route {WELL_KNOWN_DID} on {names} to the PDS, keeping the Host header"
    elif isinstance(page, TlsFailed):
        web = f"serve a valid certificate that covers {names}"
    elif isinstance(page, Unresolved):
        web = f"add a DNS address record for {names} that points at {URL(ctx.origin).host}"
    else:
        web = f"have {handle} answer HTTPS on port 443"
    return f"{web}; or add {record}"


@identity_check(
    "identity.handle.resolves",
    rationale="Until the handle leads back to the DID, every app shows it as invalid.",
    expectations=[
        must("confirmed", "A handle that the server issued resolves to the DID.", cites="ID-12"),
        should("own-domain", "A handle that others publish resolves to the DID.", cites="ID-12"),
        should("one-record", "No _atproto TXT record names another DID.", cites="ID-12"),
        must("well-known", "The body of /.well-known/atproto-did is the bare DID.", cites="ID-15"),
        should(
            "methods-agree", "/.well-known/atproto-did agrees with the TXT record.", cites="ID-15"
        ),
        should(
            "plain", "/.well-known/atproto-did is text/plain, with no white space.", cites="ID-16"
        ),
    ],
)
async def resolves(ctx: Context) -> None:
    """The account's handle resolves to its DID."""
    account = await ctx.use(subject)
    did = account.did
    try:
        handle = account.handle
    except Skip:
        handle = "handle.invalid"
    known = handle != "handle.invalid"
    if not known:
        handle = (claimed_handle(account.document) or "").lower()
        if not handle:
            raise Skip("the account claims no handle")
    issued, development = hands_out(ctx, handle), is_development(ctx)
    at_target = development and (issued or handle.endswith(".test"))
    async with ctx.pause_writes(did, reading=True):
        found = await _resolve(ctx, handle, at_target=at_target)
    remedy, reply = _remedy(ctx, found, did), found.reply
    # An operator cannot mend a holder's domain, a name that only the holder claims, or an entryway.
    ours = known and (issued or handle == URL(ctx.origin).raw_host)
    ours = ours and not await behind_entryway(ctx)
    id, other = ("confirmed", "own-domain") if ours else ("own-domain", "confirmed")
    ctx.unevaluated(other, f"{handle} is judged as {id}")
    # A .test handle that the server hands out has nowhere else to be published.
    asked_both = found.records is not None and not isinstance(found.page, Forbidden)
    certain = (issued and handle.endswith(".test")) if at_target else asked_both

    if isinstance(found.page, TimedOut) and not found.did:
        raise Inconclusive(f"{found.page}; if that lasts, {remedy}")
    if found.by_dns and (ours or found.by_dns == [did]):
        ctx.expect("one-record", found.by_dns, equals=[did], on=account.described, note=remedy)
    if reply and reply.ok:
        relied_on = ours and certain and not found.by_dns
        # Beside a good TXT record, a site that answers every path with a page does no harm.
        if (named := did_in(reply)) == did or relied_on:
            ctx.expect("well-known", reply.text.strip(), equals=did, on=reply, note=remedy)
        if named and (named == did or not relied_on):
            note = f"make {reply.request.url} answer {did}, or remove it"
            ctx.expect("methods-agree", named, equals=did, on=reply, note=note)
        if named == did:
            note = f"serve {WELL_KNOWN_DID} as text/plain, with no newline after the DID"
            answer = [reply.media_type, reply.text]
            ctx.expect("plain", answer, equals=["text/plain", did], on=reply, note=note)
    if found.did or certain:
        on = reply or account.described
        ctx.judge(id, found.did == did, expected=did, actual=str(found), on=on, note=remedy)
    else:
        raise Skip(f"cannot look {handle} up from here ({found}); --dns-server names a resolver")
