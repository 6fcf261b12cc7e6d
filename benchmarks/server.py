"""The local stack with instruments, and runs against it."""

import json
import os
from http.client import HTTPConnection
from pathlib import Path

from yarl import URL

from atcontract.local import LocalStack
from atcontract.settings import variable
from benchmarks.timing import ATCONTRACT, Job


class MeasuredStack(LocalStack):
    def __init__(self, **options):
        super().__init__(preload=[Path(__file__).with_name("server.mjs")], **options)

    def prepare(self, latency=0):
        """Add this many milliseconds to each request. Returns the server's CPU time so far."""
        return self._ask(latency)["cpu"]

    def least_left(self):
        """For each RateLimit-Policy, the least RateLimit-Remaining that the server has sent."""
        return self._ask(0)["left"]

    def _ask(self, latency):
        connection = HTTPConnection("127.0.0.1", URL(self.direct_url).port)
        connection.request("GET", f"/benchmark?delay={latency}")
        return json.load(connection.getresponse())

    def options(self):
        interop = os.environ.get(variable("interop"))
        return super().options() | {"state_dir": self.folder, "interop": interop}

    def check(self, *arguments, equipped=False):
        """A run from the command line. It counts only if it was complete.

        It is told the directory alone, unless it is `equipped` with all that --local gives.
        """
        options = self.options()
        names = options if equipped else ("plc_url", "state_dir")
        variables = {variable(name): str(options[name] or "") for name in names}
        command = [*ATCONTRACT, "check", self.url, *arguments, "--json"]
        return Job(command, lambda output: json.loads(output)["requests"], (0, 1), variables)


def stack_for(mode, **options):
    """The servers that --local starts."""
    return MeasuredStack(appview=mode != "readonly", second_pds=mode == "lifecycle", **options)
