"""Sends a contract's variants, each on a base request that is still good."""

import asyncio
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

from atcontract.client.exchange import Exchange
from atcontract.client.xrpc import Xrpc, query_string
from atcontract.runner.context import Context
from atcontract.runner.contracts import paths
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.audit import judged_as_variant
from atcontract.runner.contracts.contract import JSON, Contract
from atcontract.runner.contracts.gates import admit_variant
from atcontract.runner.contracts.note import Build, Call, Note, Scene
from atcontract.runner.contracts.variants import Variant
from atcontract.runner.contracts.wire import Wire, serialise

# Enough to judge an archive's or a blob's headers, at the same cost on a server of any size.
_BINARY_READ = 2**16
_FALSE_ENDING = "A" * 8


class Sender:
    def __init__(self, ctx: Context, contract: Contract, note: Note) -> None:
        self.scene = Scene(ctx, note)
        # Values that only the endpoint's own answers can give, such as a cursor.
        self.learned: dict[str, Any] = {}
        self._ctx = ctx
        self._contract = contract
        self._note = note
        self._bases: dict[Build, Call] = {}
        self._reads: dict[Hashable, asyncio.Future[Exchange]] = {}
        self._caller = ctx.xrpc
        self._token = "false-token"

    async def sign_in(self) -> None:
        ctx = self._ctx
        match self._note.auth:
            case "user":
                account = await self.scene.account()
                self._caller, self._token = account.xrpc, account.access_token
            case "admin":
                self._caller = ctx.admin
            case "token":
                ctx.need_options("token")
                self._token = ctx.settings.token or ""
                self._caller = ctx.xrpc.bearer(self._token)

    async def base(self, variant: Variant) -> Call:
        special = self._note.special
        within = (special[path] for path in paths.lineage(variant.path) if path in special)
        build = next(within, self._note.build)
        if build not in self._bases:
            self._bases[build] = await build(self.scene)
        base = self._bases[build]
        return replace(base, live={**self.learned, **base.live})

    async def send(self, variant: Variant, base: Call) -> Exchange:
        admit_variant(variant, self._note, self._ctx.settings, self.scene.leased)
        wire, caller = serialise(self._contract, variant, base), self._caller_of(variant, base)
        if self._note.effect == "read":
            # Many variants of a query, such as its least limit and its sample, are one request.
            credentials = variant.kind if variant.kind in v.CREDENTIALS else None
            key = (wire.method, query_string(wire.params), wire.body, *wire.headers.values())
            if (credentials, key) not in self._reads:
                self._reads[credentials, key] = asyncio.ensure_future(self._fetch(caller, wire))
            return await self._reads[credentials, key]
        refused = False
        try:
            reply = await base.around(partial(self._fetch, caller, wire))
            refused = 400 <= reply.status < 500 and not variant.kind.valid
            return reply
        finally:
            if not refused:
                self._bases.clear()

    async def query(self, params: dict[str, Any]) -> Exchange:
        return await self._fetch(self._caller, Wire("GET", params, None, {}))

    def _caller_of(self, variant: Variant, base: Call) -> Xrpc:
        anonymous = self._ctx.xrpc
        if variant.kind is v.no_credentials:
            return anonymous
        if variant.kind is v.bad_credentials:
            if self._note.auth == "admin":
                return anonymous.basic("false-password")
            # Only the signature is spoiled, so a server that just decodes tokens is caught.
            return anonymous.bearer((base.bearer or self._token)[:-8] + _FALSE_ENDING)
        return anonymous.bearer(base.bearer) if base.bearer else self._caller

    async def _fetch(self, caller: Xrpc, wire: Wire) -> Exchange:
        binary = self._contract.output not in (None, JSON)
        limits: Any = {"max_body": _BINARY_READ, "truncate": True} if binary else {}
        # The reference compresses getCheckout block by block, which takes seconds when it is busy.
        plain = {"Accept-Encoding": "identity"} if binary else {}
        marked = judged_as_variant.set(True)
        try:
            return await caller.fetch(
                wire.method,
                f"/xrpc/{self._contract.nsid}",
                params=wire.params,
                body=wire.body,
                headers={**plain, **wire.headers},
                **limits,
            )
        finally:
            judged_as_variant.reset(marked)
