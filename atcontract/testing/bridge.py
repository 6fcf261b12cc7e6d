"""Blocking calls into the asynchronous client, which runs in a thread of its own."""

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

T = TypeVar("T")


class PdsError(Exception):
    """A server refused a call, or gave no usable answer."""


class Bridge:
    """Runs calls in the background thread, and redacts `secrets` from their errors."""

    def __init__(self, background: Background) -> None:
        self._background = background
        self.secrets = Secrets()
        self._calls: set[asyncio.Task[Any]] = set()

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        __tracebackhide__ = True
        try:
            return self._background.run(self._tracked(work))
        except (Skip, Inconclusive, ProtocolError) as problem:
            message = printable(self.secrets.redact(str(problem)))
        # Out here the error has no cause attached, whose frames would hold tokens.
        raise PdsError(message)

    @contextmanager
    def entered(self, manager: AbstractAsyncContextManager[T]) -> Iterator[T]:
        held = AsyncExitStack()
        try:
            yield self.run(held.enter_async_context(manager))
        finally:
            # A call that Ctrl-C or a time limit cut short must not write after the clean-up.
            self._background.run(self._cancel_calls())
            self.run(held.aclose())

    async def _tracked(self, work: Coroutine[Any, Any, T]) -> T:
        call = asyncio.create_task(work)
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        return await call

    async def _cancel_calls(self) -> None:
        await cancel_all(*self._calls)
