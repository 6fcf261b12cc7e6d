"""Sharing work among processor cores.

A `multiprocessing.Pool` takes longer to start, and waits forever for a worker that was killed.
"""

import os
import pickle
import select
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from mmap import mmap
from typing import Any, BinaryIO, NoReturn

if sys.platform == "linux":
    import fcntl

# Each worker adds to the memory used, and the part of the work that is not shared soon dominates.
_MAX_CORES = 8
# A task's number, with its result or its exception.
_Outcomes = Iterator[tuple[int, Any]]


def parallel_map(
    function: Callable[[Any], Any], tasks: Sequence[Any], first: Callable[[], object] = object
) -> Iterator[Any]:
    """As `map`, helped by forked workers, which share all that the caller has read and indexed.

    `first` is the caller's own work, which it does once workers have started, if any do.
    """
    if (cores := min(_usable_cores(), len(tasks), _MAX_CORES)) < 2:
        yield from map(function, tasks)
        return
    with ExitStack() as stack:
        outcomes = _take_tasks(function, tasks, stack.enter_context(mmap(-1, len(tasks))))
        pipes: dict[int, BinaryIO] = {}
        waiting, workers = select.poll(), list[int]()
        stack.callback(_wait_for, workers)  # After their pipes have closed, which ends them.
        for _ in range(cores - 1):
            reader, writer = _roomy_pipe()
            # With the least buffer, no whole outcome can lie in it unseen by `poll`.
            pipes[reader] = stack.enter_context(open(reader, "rb", buffering=2))
            waiting.register(reader, select.POLLIN)
            with open(writer, "wb") as pipe:
                workers.append(os.fork() or _work(outcomes, pipe, pipes))
        first()
        done: dict[int, Any] = {}
        for number, task in enumerate(tasks):
            while number not in done and pipes:
                if not waiting.poll(0) and (own := next(outcomes, None)):
                    done.update([own])
                    continue
                for reader, _ in waiting.poll():
                    try:
                        done.update([pickle.load(pipes[reader])])
                    except (EOFError, pickle.UnpicklingError):
                        waiting.unregister(pipes.pop(reader))
            # A worker that was killed leaves its task undone.
            result = done.pop(number) if number in done else function(task)
            if isinstance(result, Exception):
                raise result
            yield result


def _usable_cores() -> int:
    """One where forking is impossible or unsafe: on Windows, or beside threads."""
    if not hasattr(os, "fork") or threading.active_count() > 1:
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _roomy_pipe() -> tuple[int, int]:
    """A worker waits while its pipe is full and the parent is busy with a task of its own."""
    reader, writer = os.pipe()
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 2**20)
    return reader, writer


def _take_tasks(function: Callable[[Any], Any], tasks: Sequence[Any], taken: mmap) -> _Outcomes:
    """Do each task that no other process has taken. If two take one, that only wastes time."""
    for number, task in enumerate(tasks):
        if not taken[number]:
            taken[number] = True
            try:
                yield number, function(task)
            except Exception as problem:
                yield number, problem


def _work(outcomes: _Outcomes, pipe: BinaryIO, readers: dict[int, BinaryIO]) -> NoReturn:
    """A worker's whole life. Ctrl-C, or a parent that has gone, ends it in silence."""
    try:
        for reader in readers.values():
            reader.close()
        for outcome in outcomes:
            pickle.dump(outcome, pipe)
            pipe.flush()
    finally:
        os._exit(0)


def _wait_for(workers: list[int]) -> None:
    for worker in workers:
        with suppress(ChildProcessError):  # The calling program may collect children itself.
            os.waitpid(worker, 0)
