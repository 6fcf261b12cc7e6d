"""The local stack with instruments, and runs against it."""

import json
import os
from http.client import HTTPConnection
from pathlib import Path

from yarl import URL

from atcontract.local import LocalStack
from atcontract.runner.settings import variable
from benchmarks.timing import ATCONTRACT, Job


class MeasuredStack(LocalStack):
    def __init__(self, **options):
        super().__init__(preload=[Path(__file__).with_name("server.mjs")], **options)

    def prepare(self, latency=0):
        """Add this many milliseconds to each request. Returns the server's CPU time so far."""
        connection = HTTPConnection("127.0.0.1", URL(self.direct_url).port)
        connection.request("GET", f"/benchmark?delay={latency}")
        return float(connection.getresponse().read())

    def options(self):
        interop = os.environ.get(variable("interop"))
        return super().options() | {"state_dir": self.folder, "interop": interop}

    def check(self, mode="readonly"):
        """A run from the command line. It counts only if it was complete."""
        variables = {variable(name): str(value or "") for name, value in self.options().items()}
        command = [*ATCONTRACT, "check", self.url, "--mode", mode, "--json"]
        return Job(command, lambda output: json.loads(output)["requests"], (0, 1), variables)
