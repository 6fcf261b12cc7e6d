"""Sends a contract's variants."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Any

from atcontract.client.exchange import Exchange
from atcontract.client.xrpc import Xrpc
from atcontract.runner.context import Context
from atcontract.runner.contracts import paths
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.audit import sent_variant
from atcontract.runner.contracts.contract import JSON, Contract
from atcontract.runner.contracts.note import Build, Note, Setup
from atcontract.runner.contracts.request import RequestData, Serialised, serialise
from atcontract.runner.contracts.safety import need_allowed_variant
from atcontract.runner.contracts.variants import Variant

# Enough to judge an archive's or a blob's headers, at the same cost on a server of any size.
_BINARY_READ = 2**16
_FALSE_ENDING = "A" * 8


class Sender:
    """Builds base requests, again whenever one may have been used up, and sends their variants."""

    def __init__(self, ctx: Context, contract: Contract, note: Note) -> None:
        self.setup = Setup(ctx, note)
        # Values that only the endpoint's own answers can give, such as a cursor.
        self.learned: dict[str, Any] = {}
        self._ctx = ctx
        self._contract = contract
        self._note = note
        self._bases: dict[Build, RequestData] = {}
        self._reads: dict[object, asyncio.Future[Exchange]] = {}
        self.caller = ctx.xrpc
        self._token = "false-token"

    async def sign_in(self) -> None:
        ctx = self._ctx
        match self._note.auth:
            case "user":
                account = await self.setup.account()
                self.caller, self._token = account.xrpc, account.access_token
            case "admin":
                self.caller = ctx.admin
            case "token":
                ctx.need_options("token")
                self._token = ctx.settings.token or ""
                self.caller = ctx.xrpc.bearer(self._token)

    async def base(self, variant: Variant) -> RequestData:
        builds = self._note.builds_at
        within = (builds[path] for path in paths.lineage(variant.path) if path in builds)
        build = next(within, self._note.build)
        if build not in self._bases:
            self._bases[build] = await build(self.setup)
        base = self._bases[build]
        return replace(base, live={**self.learned, **base.live})

    def need_allowed(self, variant: Variant) -> None:
        need_allowed_variant(variant, self._note, self._ctx.settings, self.setup.leased)

    async def send(self, variant: Variant, base: RequestData) -> Exchange:
        self.need_allowed(variant)
        sent, caller = serialise(self._contract, variant, base), self._caller_of(variant, base)
        if self._note.effect == "read":
            # Many variants of a query, such as its least limit and its sample, are one request.
            key = sent, variant.kind if variant.kind in v.CREDENTIALS else None
            if key not in self._reads:
                self._reads[key] = asyncio.ensure_future(self._fetch(variant, caller, sent))
            return await self._reads[key]
        refused = False
        try:
            reply = await base.around(partial(self._fetch, variant, caller, sent))
            refused = 400 <= reply.status < 500 and not variant.kind.valid
            return reply
        finally:
            if not refused:
                self._bases.clear()

    def forget_answers(self) -> None:
        self._reads.clear()

    def _caller_of(self, variant: Variant, base: RequestData) -> Xrpc:
        anonymous = self._ctx.xrpc
        if variant.kind is v.no_credentials:
            return anonymous
        if variant.kind is v.bad_credentials:
            if self._note.auth == "admin":
                return anonymous.basic("false-password")
            # Only the signature is spoiled, so a server that just decodes tokens is caught.
            return anonymous.bearer((base.bearer or self._token)[:-8] + _FALSE_ENDING)
        return anonymous.bearer(base.bearer) if base.bearer else self.caller

    async def _fetch(self, variant: Variant, caller: Xrpc, sent: Serialised) -> Exchange:
        headers = {"Content-Type": sent.content_type} if sent.content_type else {}
        limits: Any = {}
        if self._contract.output not in (None, JSON):
            limits = {"max_body": _BINARY_READ, "truncate": True}
            # The reference compresses getCheckout block by block, which can take seconds.
            headers["Accept-Encoding"] = "identity"
        path = f"/xrpc/{self._contract.nsid}?{sent.query}".removesuffix("?")
        marked = sent_variant.set(variant)
        try:
            return await caller.fetch(sent.method, path, body=sent.body, headers=headers, **limits)
        finally:
            sent_variant.reset(marked)
