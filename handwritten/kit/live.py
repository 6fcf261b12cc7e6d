"""Reading a repository whose owner may be writing to it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from atcontract.client.endpoints import GET_LATEST_COMMIT
from atcontract.client.xrpc import Xrpc
from atcontract.handwritten.kit.reading import OUTER_PATHS, read_proof
from atcontract.protocol.errors import ProtocolError
from atcontract.runner.dsl import Context, Skip

T = TypeVar("T")
# The CID and rev of a repository's latest commit.
Head = tuple[str, str]


@dataclass(frozen=True)
class Span:
    """A repository's latest commit before and after a read. None where the server does not say."""

    first: Head | None
    last: Head | None

    @property
    def moved(self) -> bool:
        return self.first != self.last

    def admits(self, cid: object, rev: object) -> bool:
        """Whether this commit can have been the latest at some moment of the read.

        With no `cid`, whether one with this rev can.
        """
        if self.first is None or self.last is None:
            return True
        if not self.moved:
            return cid == self.first[0]
        at_an_end = any(rev == end[1] and cid in (None, end[0]) for end in (self.first, self.last))
        return at_an_end or self.first[1] < str(rev) < self.last[1]

    def __str__(self) -> str:
        first, last = (" at rev ".join(head or ()) for head in (self.first, self.last))
        return f"a commit from {first} to {last}" if self.moved else first


async def latest_commit(server: Xrpc, did: str) -> Head | None:
    reply = await server.query(GET_LATEST_COMMIT, {"did": did})
    with suppress(Skip):
        return reply.need(str, "cid"), reply.need(str, "rev")
    with suppress(Skip, ProtocolError):
        commit = (await read_proof(server, did, OUTER_PATHS[0])).commit
        return str(commit.cid), commit.rev
    return None


async def read_live(ctx: Context, did: str, read: Callable[[], Awaitable[T]]) -> tuple[T, Span]:
    """What `read` fetches, and the commits between which it did.

    If the span has moved, compare only what the owner left alone.
    """
    async with ctx.pause_writes(did, reading=True):
        first = await latest_commit(ctx.xrpc, did)
        value = await read()
        return value, Span(first, await latest_commit(ctx.xrpc, did))
