"""Sharing work among processor cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from multiprocessing.connection import Connection
from typing import Any

# Each worker adds to the memory used, and the part of the work that is not shared soon dominates.
_MAX_WORKERS = 8


def parallel_map(function: Callable[[Any], Any], tasks: Sequence[Any]) -> Iterator[Any]:
    """As `map`, in forked processes, which share all that the caller has read and indexed.

    A `multiprocessing.Pool` takes longer to start, and waits forever for a worker that was killed.
    """
    count = min(_usable_cores(), len(tasks), _MAX_WORKERS)
    if count < 2:
        yield from map(function, tasks)
        return
    context = multiprocessing.get_context("fork")
    with ExitStack() as stack:
        readers: list[Connection] = []
        for number in range(count):
            reader, writer = context.Pipe(duplex=False)
            readers.append(stack.enter_context(reader))
            share = tasks[number::count]
            worker = context.Process(target=_work, args=(function, share, readers, writer))
            with writer:
                worker.start()
            stack.callback(worker.join)
            stack.callback(worker.kill)
        for number in range(len(tasks)):
            try:
                result = readers[number % count].recv()
            except EOFError:
                raise ChildProcessError(None, "a worker process was killed") from None
            if isinstance(result, Exception):
                raise result
            yield result


def _usable_cores() -> int:
    """One where forking is impossible or unsafe: on Windows, beside threads, or in a daemon."""
    alone = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    if not (hasattr(os, "fork") and alone):
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _work(
    function: Callable[[Any], Any],
    tasks: Sequence[Any],
    readers: list[Connection],
    writer: Connection,
) -> None:
    # The parent handles Ctrl-C. If it dies, the next write ends this process without a traceback.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for reader in readers:
        reader.close()
    try:
        for task in tasks:
            writer.send(function(task))
    except Exception as problem:
        writer.send(problem)
