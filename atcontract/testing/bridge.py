"""Calls from a test into the asynchronous client, which runs in a thread of its own."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, contextmanager
from typing import Any, TypeVar

from atcontract.client.errors import Inconclusive, Skip
from atcontract.client.secrets import Secrets
from atcontract.client.tasks import cancel_all
from atcontract.local.background import Background
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.text import printable

# Pytest leaves this module out of tracebacks.
__tracebackhide__ = True

T = TypeVar("T")


class PdsError(Exception):
    """A server refused a call, or gave no usable answer.

    After `query` or `procedure`, `status` is the HTTP status and `error` the XRPC error's name.
    """

    def __init__(self, message: str, *, status: int | None = None, error: str | None = None):
        super().__init__(message)
        self.status, self.error = status, error


class Bridge:
    """Runs calls in the background thread, and redacts `secrets` from their errors."""

    def __init__(self, background: Background) -> None:
        self._background = background
        self.secrets = Secrets()
        self._calls: set[asyncio.Task[Any]] = set()

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return _raised(self._background.run(self._tracked(work)))

    async def wait(self, work: Coroutine[Any, Any, T]) -> T:
        """As `run`, but the caller's own event loop keeps running."""
        return _raised(await asyncio.wrap_future(self._background.start(self._tracked(work))))

    async def block(self, work: Coroutine[Any, Any, T]) -> T:
        """`run` in the shape of `wait`. It never suspends, so `finish` can drive its caller."""
        return self.run(work)

    @contextmanager
    def entered(self, manager: AbstractAsyncContextManager[T]) -> Iterator[T]:
        held = AsyncExitStack()
        try:
            yield self.run(held.enter_async_context(manager))
        finally:
            # A call that Ctrl-C or a time limit cut short must not write after the clean-up.
            self._background.run(self._cancel_calls())
            self.run(held.aclose())

    async def _tracked(self, work: Coroutine[Any, Any, T]) -> T | PdsError:
        """The result, or a new error with no cause attached, whose frames would hold tokens."""
        call = asyncio.create_task(work)
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        try:
            return await call
        except (Skip, Inconclusive, ProtocolError, PdsError) as problem:
            details = vars(problem) if isinstance(problem, PdsError) else {}
            return PdsError(printable(self.secrets.redact(str(problem))), **details)

    async def _cancel_calls(self) -> None:
        await cancel_all(*self._calls)


def finish(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that never suspends. It needs no event loop, and may run inside one."""
    try:
        work.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    raise RuntimeError(f"{work!r} suspended")


def _raised(outcome: T | PdsError) -> T:
    if isinstance(outcome, PdsError):
        raise outcome
    return outcome
