"""Puts values to a server by each write method, and judges what it accepts and refuses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from itertools import cycle
from typing import Any

from atcontract.client.endpoints import APPLY_WRITES
from atcontract.client.forms import batch_write
from atcontract.protocol.data_model import cid_of
from atcontract.protocol.text import shorten
from atcontract.protocol.tid import next_tid
from atcontract.runner.dsl import Account, Context, Exchange

# As the value of a field, leaves it out.
ABSENT: Any = object()
_BATCH_SIZE = 100


class Method(Enum):
    CREATE = "createRecord"
    PUT = "putRecord"
    BATCH_CREATE = "applyWrites#create"
    PUT_OVER = "putRecord over a record"
    BATCH_UPDATE = "applyWrites#update"


METHODS = tuple(Method)
CREATING, REPLACING = METHODS[:3], METHODS[3:]


@dataclass(frozen=True)
class Draft:
    """A record in its JSON form, and the place that it is meant for."""

    collection: str
    record: dict[str, Any]
    rkey: str = field(default_factory=next_tid)

    @property
    def path(self) -> str:
        return f"{self.collection}/{self.rkey}"

    @property
    def cid(self) -> str:
        return str(cid_of(self.record))

    def operation(self, action: str) -> dict[str, Any]:
        """As one of the writes of applyWrites."""
        value = None if action == "delete" else self.record
        return batch_write(action, self.collection, self.rkey, value)


def result(reply: Exchange, name: str, index: int = 0) -> Any:
    """A field of what a write answered about one record, whichever method it used."""
    batched = reply.request.nsid == APPLY_WRITES
    return reply.get("results", index, name) if batched else reply.get(name)


def quoted(text: str) -> str:
    """A string as the name of a case."""
    return repr(text) if len(text) <= 80 else repr(shorten(text, 40))


class Writer:
    """Writes variations on one plain, valid record, and deletes them when the check ends.

    The plain record is the control: a verdict on a variation counts only if the same method,
    with the same `validate`, accepted that.
    """

    def __init__(
        self,
        ctx: Context,
        account: Account,
        collection: str | None = None,
        plain: Mapping[str, Any] | None = None,
        *,
        validate: bool | None = None,
    ) -> None:
        self.ctx = ctx
        self.account = account
        self.collection = collection or ctx.collection()
        self.plain = plain or {}
        self.validate = validate
        self._controls: dict[Method, Exchange] = {}
        self._first = self.draft()
        self._written: dict[str, Draft] = {}
        ctx.defer(self._clean_up)

    def validating(self, validate: bool | None) -> "Writer":
        return Writer(self.ctx, self.account, self.collection, self.plain, validate=validate)

    def draft(
        self,
        fields: Mapping[str, Any] | None = None,
        *,
        rkey: str | None = None,
        collection: str | None = None,
    ) -> Draft:
        collection = self.collection if collection is None else collection
        merged = {"$type": collection, **self.plain, **(fields or {})}
        record = {name: value for name, value in merged.items() if value is not ABSENT}
        return Draft(collection, record, next_tid() if rkey is None else rkey)

    def describe(self, case: str, method: Method) -> str:
        flag = "" if self.validate is None else f", validate {str(self.validate).lower()}"
        return f"{case}, by {method.value}{flag}"

    async def send(self, method: Method, draft: Draft, **more: Any) -> Exchange:
        if method in (Method.BATCH_CREATE, Method.BATCH_UPDATE):
            return await self.batch(**{method.value.partition("#")[2]: [draft]})
        reply = await self.account.repo(
            "createRecord" if method is Method.CREATE else "putRecord",
            collection=draft.collection,
            rkey=draft.rkey,
            record=draft.record,
            validate=self.validate,
            **more,
        )
        if reply.ok:
            self._written[draft.path] = draft
        return reply

    async def batch(self, **actions: Sequence[Draft]) -> Exchange:
        """One applyWrites call, in the order given: `batch(delete=[…], create=[…])`."""
        steps = [(action, draft) for action, drafts in actions.items() for draft in drafts]
        writes = [draft.operation(action) for action, draft in steps]
        reply = await self.account.repo("applyWrites", writes=writes, validate=self.validate)
        for action, draft in steps if reply.ok else ():
            self._written[draft.path] = draft
            if action == "delete":
                del self._written[draft.path]
        return reply

    async def create(self, *drafts: Draft) -> None:
        """Put records in place that a check rests on."""
        if len(drafts) == 1 or not (await self.batch(create=drafts)).ok:
            for draft in drafts:
                (await self.send(Method.CREATE, draft)).require()

    async def delete(self, draft: Draft) -> Exchange:
        place = {"collection": draft.collection, "rkey": draft.rkey}
        reply = await self.account.repo("deleteRecord", **place)
        if reply.ok:
            self._written.pop(draft.path, None)
        return reply

    async def control(self, method: Method) -> Exchange:
        if method not in self._controls:
            draft = self._first if method is Method.CREATE else self.draft()
            self._controls[method] = await self.send(method, await self.aim(method, draft))
        return self._controls[method]

    async def aim(self, method: Method, draft: Draft) -> Draft:
        """For a method that replaces a record, move the draft onto one that exists."""
        if method not in REPLACING:
            return draft
        (await self.control(Method.CREATE)).require()
        return replace(draft, rkey=self._first.rkey)

    async def refuses(
        self,
        id: str,
        cases: Mapping[str, Draft],
        methods: Sequence[Method] = METHODS[:1],
        *,
        or_stores: Draft | None = None,
    ) -> None:
        """Pair cases with methods in turn, until each of both has been used.

        `or_stores` is a corrected record, which the server may store instead of refusing.
        """
        turns = range(max(len(cases), len(methods)))
        for _, (case, draft), method in zip(turns, cycle(cases.items()), cycle(methods)):
            with self.ctx.attempt(id):
                control = await self.control(method)
                reply = await self.send(method, await self.aim(method, draft))
                note = self.describe(case, method)
                if or_stores and reply.ok and result(reply, "cid") == or_stores.cid:
                    self.ctx.expect_ok(id, reply)
                else:
                    self.ctx.expect_refused(id, reply, control=control, note=note)

    async def accepts(self, id: str, method: Method, case: str, draft: Draft) -> Exchange | None:
        """The answer, if the write succeeded. A refusal is a finding only beside the control."""
        with self.ctx.attempt(id):
            reply = await self.send(method, draft)
            if not reply.ok:
                (await self.control(method)).require()
            if self.ctx.expect_ok(id, reply, note=self.describe(case, method)):
                return reply
        return None

    async def accepts_all(
        self, id: str, cases: Mapping[str, Draft], *, unchanged: str | None = None
    ) -> dict[str, Draft]:
        """Create valid records in as few calls as tell which are refused, and return the rest.

        Each one's CID is judged too, under `unchanged` or else under `id`.
        """
        accepted: dict[str, Draft] = {}
        pending = [list(cases)] if cases else []
        while pending:
            names = pending.pop()
            reply = None
            if len(names) == 1:
                # A put, since a batch that is not atomic may have left the record behind.
                reply = await self.accepts(id, Method.PUT, names[0], cases[names[0]])
            elif len(names) <= _BATCH_SIZE:
                reply = await self.batch(create=[cases[name] for name in names])
            if reply and reply.ok:
                self.ctx.expect_ok(id, reply)
                for index, name in enumerate(names):
                    accepted[name] = cases[name]
                    self.expect_cid(unchanged or id, reply, name, cases[name], index)
            elif len(names) > 1:
                pending += [names[len(names) // 2 :], names[: len(names) // 2]]
        return accepted

    def expect_cid(self, id: str, reply: Exchange, case: str, draft: Draft, index: int = 0) -> None:
        # applyWrites need not give results.
        if (cid := result(reply, "cid", index)) is not None:
            note = f"{case}: the CID is not that of the record that was sent"
            self.ctx.expect(id, cid, equals=draft.cid, on=reply, note=note)

    async def _clean_up(self) -> None:
        # Now rather than when the run ends: the next check on this account may read all of it.
        drafts = list(self._written.values())
        for start in range(0, len(drafts), _BATCH_SIZE):
            some = drafts[start : start + _BATCH_SIZE]
            if not (await self.batch(delete=some)).ok:
                for draft in some:
                    await self.delete(draft)
