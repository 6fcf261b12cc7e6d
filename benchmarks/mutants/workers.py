"""Takes steps side by side, since a mutant often keeps a check waiting for what never comes."""

from concurrent.futures import ThreadPoolExecutor, as_completed
from queue import SimpleQueue

from benchmarks.mutants.server import MutableServer
from benchmarks.mutants.stacks import STACKS


class Workers:
    """Threads that each have a server of every stack."""

    def __init__(self, count):
        self._threads, self._idle, self._servers = ThreadPoolExecutor(count), SimpleQueue(), []
        for _ in range(count):
            servers = {name: MutableServer(**options) for name, (options, _) in STACKS.items()}
            self._idle.put(servers)
            self._servers += servers.values()

    def take(self, steps):
        """Yield the lines of each step, once it has ended."""
        for step in as_completed([self._threads.submit(self._take, step) for step in steps]):
            yield from step.result()

    def close(self):
        for server in self._servers:
            server.interrupt()
        self._threads.shutdown(cancel_futures=True)
        for server in self._servers:
            server.close()

    def _take(self, step):
        servers = self._idle.get()
        try:
            return list(step(servers))
        finally:
            self._idle.put(servers)
