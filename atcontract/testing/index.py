"""A backlink index of a few accounts, fed by their server's firehose."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from atcontract.client.account import Account
from atcontract.client.event import Event
from atcontract.client.firehose import Firehose
from atcontract.protocol import cbor
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.testing.links import links_in
from atcontract.testing.records import Backlink


async def latest_revs(accounts: Sequence[Account]) -> dict[str, str]:
    heads = await asyncio.gather(*(account.head() for account in accounts))
    return {account.did: rev for account, (_, rev) in zip(accounts, heads, strict=True)}


class FirehoseIndex:
    """Knows the records that were written after the revisions in `start`, by DID.

    Earlier events can still be on their way. They belong to another test, and are passed over.
    """

    name = "the firehose"

    def __init__(
        self, firehose: Firehose, accounts: Sequence[Account], start: dict[str, str]
    ) -> None:
        self._firehose = firehose
        self._accounts = accounts
        self._revs, self._due = dict(start), start
        self._links: dict[Backlink, set[tuple[str, str]]] = {}
        # By subject, then by `collection:path`.
        self._linkers: dict[str, dict[str, set[Backlink]]] = defaultdict(lambda: defaultdict(set))
        self._unreadable: ProtocolError | None = None
        self._latest: Event | None = None
        firehose.observers.append(self._apply)

    async def begin(self) -> None:
        """Knowing which commits are due makes "none" and "exactly two" safe to conclude."""
        latest = await latest_revs(self._accounts)
        # Of two waits at once, the one with the older answer may get here last.
        self._due = {did: max(rev, self._due[did]) for did, rev in latest.items()}

    async def find(self, subject: str, collection: str, path: str) -> set[Backlink]:
        if self._unreadable:
            raise self._unreadable
        return set(self._linkers[subject][f"{collection}:{path}"])

    async def behind(self, found: set[Backlink]) -> str | None:
        late = (each for each in self._accounts if self._revs[each.did] < self._due[each.did])
        account = next(late, None)
        return f"the latest commit of {account.handle} has not arrived" if account else None

    async def changed(self, within: float) -> None:
        seen = self._latest
        await self._firehose.wait_for(
            lambda: None if self._latest is seen else self._latest, within
        )

    def sources(self, subject: str) -> dict[str, int]:
        """How many records link to the subject, by `collection:path`."""
        return {source: len(found) for source, found in self._linkers[subject].items() if found}

    def _apply(self, event: Event) -> None:
        did, rev = event.did or "", event.rev or ""
        if did not in self._revs or rev <= self._revs[did]:
            return
        self._revs[did], self._latest = rev, event
        try:
            for op in event.ops:
                collection, _, rkey = str(op.get("path")).partition("/")
                record = Backlink(did, collection, rkey)
                if op.get("action") == "delete":
                    self._replace(record, None)
                elif isinstance(cid := op.get("cid"), Cid) and cid in event.car.blocks:
                    self._replace(record, cbor.decode(event.car.blocks[cid]))
                else:
                    raise ProtocolError("REPO-28", f"it lacks the record {record.uri}")
        except ProtocolError as problem:
            self._unreadable = ProtocolError(problem.rule, f"cannot index {event}: {problem}")

    def _replace(self, record: Backlink, value: Any) -> None:
        for path, subject in self._links.get(record, ()):
            self._linkers[subject][f"{record.collection}:{path}"].discard(record)
        self._links[record] = set(links_in(value))
        for path, subject in self._links[record]:
            self._linkers[subject][f"{record.collection}:{path}"].add(record)
