"""Sends named cases, each a variation on one valid record, by each write method."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

from atcontract.client.endpoints import APPLY_WRITES, DELETE_RECORD, PUT_RECORD
from atcontract.handwritten.kit.readback import expect_agrees, read_get, read_list
from atcontract.handwritten.kit.reading import fetch_proof, field_of, get_record
from atcontract.handwritten.kit.writer import Draft, Method, Writer, result
from atcontract.protocol.car import read_car
from atcontract.protocol.commit import read_commit
from atcontract.protocol.text import shorten
from atcontract.protocol.tid import next_tid
from atcontract.runner.dsl import Account, Context, Exchange, Needs, check, must, same

# As the value of a field, leaves it out.
ABSENT: Any = object()
DISPOSABLE = Needs(accounts=["alice"], kind="disposable")
case_check = partial(check, tier=1, requires=DISPOSABLE)
METHODS = tuple(method for method in Method if method.action != "delete")
CREATING, REPLACING = METHODS[:3], METHODS[3:]
_BATCH_SIZE = 100
_AT_ONE_PATH = (Method.CREATE, *REPLACING, Method.DELETE, Method.PUT, Method.BATCH_DELETE)
_READ_AFTER = (Method.BATCH_UPDATE, Method.DELETE)
INTACT = must(
    "intact",
    "After an invalid write, the repository still takes a valid one, and serves its commit.",
    cites=["REPO-32", "SYNC-06"],
    kind="an invalid write damages the repository",
)

# Drafts, by the name that a finding gives each.
Cases = Mapping[str, Draft]


def quoted(text: str) -> str:
    """A string as the name of a case."""
    return repr(text) if len(text) <= 80 else repr(shorten(text, 40))


def parts_of(value: Any) -> list[Any]:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value, *(part for item in inner for part in parts_of(item))]


def has_blob(value: Any) -> bool:
    return any(field_of(part, "$type") == "blob" for part in parts_of(value))


def _versions_of(draft: Draft) -> list[tuple[Method, Draft]]:
    record = draft.record or {}
    return [(each, replace(draft, record=record | {"by": each.name})) for each in _AT_ONE_PATH]


class CaseWriter(Writer):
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
        super().__init__(account, collection or ctx.collection())
        self.plain = plain or {}
        self.validate = validate
        self._ctx = ctx
        self._controls: dict[Method, Exchange] = {}
        self._first = self.draft()
        ctx.defer(self._clean_up)

    def validating(self, validate: bool | None) -> "CaseWriter":
        """The same in another mode, with controls of its own. The two share their clean-up."""
        other = copy(self)
        other.validate, other._controls, other._first = validate, {}, self.draft()
        return other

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
        return Draft("create", collection, next_tid() if rkey is None else rkey, record)

    def under_keys(self, rkeys: Iterable[str]) -> Cases:
        """A different record for each key."""
        return {
            f"the key {quoted(k)}": self.draft({"n": next(self._versions)}, rkey=k) for k in rkeys
        }

    def in_collections(self, nsids: Iterable[str]) -> Cases:
        return {f"the collection {quoted(nsid)}": self.draft(collection=nsid) for nsid in nsids}

    def describe(self, case: str, method: Method) -> str:
        flag = "" if self.validate is None else f", validate {str(self.validate).lower()}"
        return f"{case}, by {method}{flag}"

    async def write(self, method: Method, draft: Draft, **more: Any) -> Exchange:
        sent = draft.deletion if method.action == "delete" else replace(draft, action=method.action)
        return await self.send(method.nsid, sent, **more)

    async def delete(self, draft: Draft) -> Exchange:
        return await self.send(DELETE_RECORD, draft.deletion)

    async def control(self, method: Method) -> Exchange:
        if method not in self._controls:
            draft = self._first if method is Method.CREATE else self.draft()
            if method.action == "delete":
                await self.prepare(draft)
            self._controls[method] = await self.write(method, await self.placed(method, draft))
        return self._controls[method]

    async def placed(self, method: Method, draft: Draft) -> Draft:
        """For a method that replaces a record, move the draft onto one that exists."""
        if method not in REPLACING:
            return draft
        (await self.control(Method.CREATE)).require()
        return replace(draft, rkey=self._first.rkey)

    async def need_readable(self) -> None:
        """Insist that a plain record can be written and read, before blaming an unusual one."""
        (await self.control(Method.CREATE)).require()
        (await get_record(self.account.server, self.did, self._first.path)).require()

    async def expect_refused(
        self,
        id: str,
        cases: Cases,
        methods: Sequence[Method] = METHODS,
        *,
        or_stores: Draft | None = None,
    ) -> None:
        """Pair cases with methods in turn, until each of both has been used.

        `or_stores` is a corrected record, which the server may store instead of refusing.
        """
        turns = range(max(len(cases), len(methods)))
        for _, (case, draft), method in zip(turns, cycle(cases.items()), cycle(methods)):
            with self._ctx.attempt(id):
                control = await self.control(method)
                placed = await self.placed(method, draft)
                reply = await self.write(method, placed)
                if or_stores and reply.ok and await self._stored(reply, placed, or_stores):
                    self._ctx.holds(id)
                else:
                    note = self.describe(case, method)
                    self._ctx.expect_refused(id, reply, control=control, note=note)

    async def _stored(self, reply: Exchange, written: Draft, wanted: Draft) -> bool:
        """Whether a write left the wanted record. A batch's answer need not give its CID."""
        if cid := result(reply, "cid"):
            return bool(cid == wanted.cid)
        shown = await get_record(self.account.server, self.did, written.path)
        return same(shown.need(dict, "value"), wanted.record)

    async def expect_accepted(
        self, id: str, method: Method, case: str, draft: Draft
    ) -> Exchange | None:
        """The answer, if the write succeeded. A refusal is a finding only beside the control."""
        with self._ctx.attempt(id):
            reply = await self.write(method, draft)
            if not reply.ok:
                (await self.control(method)).require()
            if self._ctx.expect_ok(id, reply, note=self.describe(case, method)):
                # A success saves sending a control, but `placed` needs a create's own record.
                if method is not Method.CREATE:
                    self._controls.setdefault(method, reply)
                return reply
        return None

    async def expect_all_accepted(self, id: str, cases: Cases, *, unchanged: str = "") -> Cases:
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
                reply = await self.expect_accepted(id, Method.PUT, names[0], cases[names[0]])
            elif len(names) <= _BATCH_SIZE:
                reply = await self.send(APPLY_WRITES, *(cases[name] for name in names))
            if reply and reply.ok:
                self._ctx.holds(id)
                for index, name in enumerate(names):
                    accepted[name] = cases[name]
                    self.expect_cid(unchanged or id, reply, name, cases[name], index)
            elif len(names) > 1:
                pending += [names[len(names) // 2 :], names[: len(names) // 2]]
        return accepted

    async def expect_each_method_accepts(self, id: str, cases: Cases, unchanged: str = "") -> Cases:
        """All in a batch, then one by each other method. Returns what the batch stored."""
        accepted = await self.expect_all_accepted(id, cases, unchanged=unchanged)
        others = [method for method in METHODS if method is not Method.BATCH_CREATE]
        for method, (case, draft) in zip(others, cycle(reversed([*accepted.items()]))):
            with self._ctx.attempt(id):
                draft = await self.placed(method, replace(draft, rkey=next_tid()))
                if reply := await self.expect_accepted(id, method, case, draft):
                    self.expect_cid(unchanged or id, reply, self.describe(case, method), draft)
        return accepted

    async def expect_paths_work(self, combined: Draft, classes: Mapping[str, Cases]) -> None:
        """Write to a path by each method but a batch's create, and leave it empty.

        `combined` has a path that belongs to every class. Only if that gives trouble is the last
        case of each class tried by itself.
        """
        if await self._path_works(combined):
            return
        for id, cases in classes.items():
            case, draft = [*cases.items()][-1]
            for method, version in _versions_of(draft):
                # After a refusal it is not known what the path holds.
                if not await self.expect_accepted(id, method, case, version):
                    break
                if method in _READ_AFTER:
                    await self.expect_got(id, {self.describe(case, method): version})

    async def _path_works(self, draft: Draft) -> bool:
        for method, version in _versions_of(draft):
            if not (await self.write(method, version)).ok:
                return False
            if method in _READ_AFTER and not (await read_get(self, draft.path)).agrees:
                return False
        return True

    async def expect_intact(self, id: str) -> None:
        """After writes that had to be refused, the repository takes a write and has a commit."""
        with self._ctx.attempt(id):
            (await self.control(Method.CREATE)).require()
            note, plain = "a plain record, after the invalid ones", self.draft()
            if self._ctx.expect_ok(id, await self.write(Method.CREATE, plain), note=note):
                proof = (await fetch_proof(self.account.server, self.did, plain.path)).require()
                with self._ctx.verifying(id, on=proof, note=note):
                    read_commit(read_car(proof.body))

    def expect_cid(self, id: str, reply: Exchange, case: str, draft: Draft, index: int = 0) -> None:
        # applyWrites need not give results.
        if (cid := result(reply, "cid", index)) is not None:
            note = f"{case}: the CID is not that of the record that was sent"
            self._ctx.expect(id, cid, equals=draft.cid, on=reply, note=note)

    async def expect_got(self, id: str, cases: Cases) -> None:
        for case, draft in cases.items():
            found = await read_get(self, draft.path)
            expect_agrees(self._ctx, id, found, f"{case}, from getRecord")

    async def expect_listed(self, id: str, cases: Cases) -> None:
        for collection in dict.fromkeys(draft.collection for draft in cases.values()):
            named = {d.path: case for case, d in cases.items() if d.collection == collection}
            with self._ctx.attempt():
                found = await read_list(self, collection, named)
                if not found.on.ok:
                    # The records are to blame only if a collection without them can be listed.
                    (await read_list(self, self._ctx.collection())).on.require()
                    self._ctx.expect_ok(id, found.on, note=f"listRecords of {', '.join(cases)}")
                found.on.need(list, "records")
                for path, case in named.items():
                    one = replace(
                        found, expected=found.expected[path], actual=found.actual.get(path)
                    )
                    expect_agrees(self._ctx, id, one, f"{case}, from listRecords")

    async def _can_send_again(self, drafts: Sequence[Draft]) -> bool:
        """A write that did take effect is undone, unless that would cost a blob its reference."""
        if await super()._can_send_again(drafts):
            return True
        earlier = [self.stored.get(draft.path, draft.deletion) for draft in drafts]
        if any(has_blob(draft.record) for draft in (*drafts, *earlier)):
            return False
        for draft in earlier:
            nsid = PUT_RECORD if draft.record else DELETE_RECORD
            undone = await self.account.xrpc.procedure(
                nsid, self.body(nsid, draft), repeatable=True
            )
            if not undone.ok:
                return False
        return True

    async def _clean_up(self) -> None:
        self._lost = None
        # Now rather than when the run ends: the next check on this account may read all of it.
        drafts = [draft.deletion for draft in self.stored.values()]
        for start in range(0, len(drafts), _BATCH_SIZE):
            some = drafts[start : start + _BATCH_SIZE]
            if not (await self.send(APPLY_WRITES, *some)).ok:
                for draft in some:
                    await self.delete(draft)
