"""Writes a record type's variants through a PDS, and reads the valid ones back."""

from dataclasses import dataclass
from typing import Any

from atcontract.client.account import Account
from atcontract.client.endpoints import GET_RECORD, PUT_RECORD
from atcontract.client.errors import BrokenPrerequisite, Skip
from atcontract.client.exchange import Exchange
from atcontract.protocol.data_model import cid_of
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.tid import next_tid
from atcontract.runner.check import Check, Expectation, Needs, must, should
from atcontract.runner.context import Context
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import Contract
from atcontract.runner.contracts.request import apply, sample_request, substitute
from atcontract.runner.contracts.safety import need_allowed_size
from atcontract.runner.contracts.values import VALID_FORMATS
from atcontract.runner.contracts.variants import Variant

ROUND_TRIP = "round-trip"


def record_check(contract: Contract, key: str) -> Check:
    """`key` is the lexicon's record key type."""
    source = f"lexicon:{contract.nsid}#main"

    def expectation(variant: Variant) -> Expectation:
        # The server may know another revision of the lexicon.
        rule = variant.statement.replace("A request", "A record", 1)
        return should(variant.id, rule, cites=source, kind=variant.kind.label)

    async def body(ctx: Context) -> None:
        usual = VALID_FORMATS["nsid"] if key == "nsid" else next_tid()
        rkey = key.removeprefix("literal:") if key.startswith("literal:") else usual
        await _RecordWriter(ctx, contract, await ctx.account("author"), rkey).try_variants()

    reads_back = "A valid record is read back unchanged, under the CID of its content."
    return Check(
        id=f"record.{contract.nsid}",
        title="The server stores valid records of this type, and refuses invalid ones.",
        tier=1,
        mode="mutate",
        authority="lexicon",
        rationale="An app loses its users' data if a PDS refuses or alters its records.",
        expectations=[
            *map(expectation, contract.variants),
            must(ROUND_TRIP, reads_back, cites=source, kind=ROUND_TRIP),
        ],
        body=body,
        requires=Needs(["author"], "disposable", [PUT_RECORD, GET_RECORD]),
    )


@dataclass
class _RecordWriter:
    """Writes every variant to the same record key."""

    ctx: Context
    contract: Contract
    account: Account
    rkey: str

    async def try_variants(self) -> None:
        ctx, contract = self.ctx, self.contract
        place = {"collection": contract.nsid, "rkey": self.rkey}
        if (await self._read()).ok:
            raise Skip(f"would overwrite the account's own record {self.rkey}")
        ctx.defer(lambda: self.account.repo("deleteRecord", **place))

        _, strict = await self._write(contract.sampled[""], validate=True)
        known = strict.ok and strict.get("validationStatus") != "unknown"
        replies: dict[Variant, Exchange] = {}
        for variant in contract.accepts:
            with ctx.attempt(variant.id):
                record, replies[variant] = await self._write(variant, validate=known or None)
                if ctx.expect_ok(variant.id, replies[variant]):
                    await self._compare(variant, record, replies[variant])
            if not ctx.has_held(contract.sampled[""].id):
                raise BrokenPrerequisite(
                    "the other variants need the simplest record to be accepted"
                )
        if not known:
            raise Skip("the server does not know this lexicon, so it may accept invalid records")
        for variant in contract.rejects:
            with ctx.attempt(variant.id):
                _, reply = await self._write(variant, validate=True)
                control = replies.get(contract.control(variant))
                ctx.expect_refused(variant.id, reply, control=control, status=range(400, 500))

    async def _write(self, variant: Variant, *, validate: bool | None) -> tuple[Any, Exchange]:
        if variant.kind in v.SIZED:
            need_allowed_size(variant.constraint[0], self.ctx.settings)
        sample = apply(self.contract, variant, sample_request(self.contract)).body
        record = await substitute(sample, self._uploaded)
        place = {"collection": self.contract.nsid, "rkey": self.rkey}
        return record, await self.account.repo(
            "putRecord", **place, record=record, validate=validate
        )

    async def _uploaded(self, value: Any) -> Any:
        """A real blob in place of a sample one."""
        if not isinstance(value, dict) or value.get("$type") != "blob":
            return value
        size, mime_type = value["size"], value["mimeType"]
        need_allowed_size(size, self.ctx.settings)
        # A server remembers one type for each content, so the content follows the type.
        filler = bytes([sum(mime_type.encode()) % 256])
        upload = await self.account.upload(filler * size, mime_type)
        if upload.need(str, "blob", "mimeType") != mime_type:
            raise Skip(f"needs a blob of type {mime_type}, but the server detected another")
        return upload.get("blob")

    async def _read(self) -> Exchange:
        params = {"repo": self.account.did, "collection": self.contract.nsid, "rkey": self.rkey}
        return await self.ctx.xrpc.query(GET_RECORD, params)

    async def _compare(self, variant: Variant, record: Any, written: Exchange) -> None:
        read, expected = await self._read(), _cid(record)
        actual = {
            "the write's CID": written.get("cid"),
            "the read's CID": read.get("cid") or written.get("cid"),
            "the value read": _cid(read.get("value")),
        }
        differing = [name for name, cid in actual.items() if cid != expected]
        self.ctx.judge(
            ROUND_TRIP,
            not differing,
            expected=f"the record as it was written, {expected}",
            actual=f"a difference in {' and '.join(differing)}",
            on=read,
            note=variant.id,
        )


def _cid(record: Any) -> str | None:
    try:
        return str(cid_of(record))
    except ProtocolError:
        return None
