"""Waiting for records that link to a subject."""

import asyncio
import time
from typing import Protocol

from atcontract.protocol.fields import RecordModel
from atcontract.protocol.syntax import is_nsid
from atcontract.protocol.text import printable
from atcontract.testing.bridge import Bridge
from atcontract.testing.links import link_target
from atcontract.testing.paths import require_path
from atcontract.testing.records import Backlink, collection_of

# Pytest leaves this module out of tracebacks.
__tracebackhide__ = True

_SHOWN = 10
_BLOCKED = (
    "\nThis call blocked the test's event loop, so no other task could write meanwhile. "
    "To let them, use `await wait_for_backlinks.aio(...)`."
)


class BacklinkIndex(Protocol):
    """Where a wait gets its answers."""

    @property
    def name(self) -> str: ...

    async def begin(self) -> None:
        """A wait starts."""

    async def find(self, subject: str, collection: str, path: str) -> set[Backlink]: ...

    async def behind(self, found: set[Backlink]) -> str | None:
        """Why the answer that `find` just gave is out of date, if it is known to be."""

    async def changed(self, within: float) -> None:
        """Return when it is worth asking again."""

    def sources(self, subject: str) -> dict[str, int]:
        """Where the subject is known to be linked from."""


class WaitForBacklinks:
    """Waits until records of a test's accounts link to a subject."""

    def __init__(self, index: BacklinkIndex, bridge: Bridge, timeout: float) -> None:
        self._index = index
        self._bridge = bridge
        self._timeout = timeout

    def __repr__(self) -> str:
        return f"<wait_for_backlinks on {self._index.name}>"

    def __call__(
        self,
        subject: str,
        collection: str | type[RecordModel],
        path: str,
        *,
        count: int | None = None,
        timeout: float | None = None,
    ) -> list[Backlink]:
        """Wait for exactly `count` records, or for at least one, and return them sorted."""
        work = self._wait(*_checked(subject, collection, path), count, timeout)
        if isinstance(result := self._bridge.run(work), str):
            raise AssertionError(result + (_BLOCKED if _has_other_tasks() else ""))
        return result

    async def aio(
        self,
        subject: str,
        collection: str | type[RecordModel],
        path: str,
        *,
        count: int | None = None,
        timeout: float | None = None,
    ) -> list[Backlink]:
        """The same, without blocking the caller's event loop."""
        work = self._wait(*_checked(subject, collection, path), count, timeout)
        if isinstance(result := await self._bridge.wait(work), str):
            raise AssertionError(result)
        return result

    async def _wait(
        self, subject: str, collection: str, path: str, count: int | None, timeout: float | None
    ) -> list[Backlink] | str:
        """The links, or an account of the failure."""
        within = self._timeout if timeout is None else timeout
        deadline = time.monotonic() + within
        await self._index.begin()
        while True:
            found = await self._index.find(subject, collection, path)
            suits = bool(found) if count is None else len(found) == count
            late = time.monotonic() >= deadline
            behind = await self._index.behind(found) if suits or late else None
            if suits and not behind:
                return sorted(found)
            if late:
                break
            await self._index.changed(deadline - time.monotonic())
        source, wanted = f"{collection}:{path}", "at least 1" if count is None else count
        others = sorted(self._index.sources(subject).items())
        lines = [
            f"backlinks to {subject} from {source}: "
            f"expected {wanted}, but {self._index.name} shows {len(found)} after {within:g} s",
            *(f"  {link.uri}" for link in sorted(found)[:_SHOWN]),
            *([f"The index is behind: {behind}."] if behind else []),
            *(f"It is linked from {at} ({n})." for at, n in others[:_SHOWN] if at != source),
        ]
        return "\n".join(map(printable, lines))


def _checked(subject: str, collection: str | type[RecordModel], path: str) -> tuple[str, str, str]:
    """The three as an index has them."""
    name = collection if isinstance(collection, str) else collection_of(collection)
    if not isinstance(subject, str):
        raise ValueError(
            f"the subject must be a URI or a DID, such as ref.uri or user.did, not {subject!r}"
        )
    if not (target := link_target(subject)):
        raise ValueError(
            f"the subject must be a URI or a DID, not {subject!r}. A URI is indexed only if "
            "its spaces and non-ASCII letters are percent-encoded"
        )
    if not is_nsid(name):
        raise ValueError(f"the collection must be an NSID or a record's class, not {name!r}")
    path = path.removeprefix(".")
    if not isinstance(collection, str):
        require_path(collection, path)
    return target, name, path


def _has_other_tasks() -> bool:
    try:
        return len(asyncio.all_tasks()) > 1
    except RuntimeError:  # No event loop is running.
        return False
