"""Runs a server as a child that cannot outlive this process.

The child reads its configuration as a line of JSON, answers with one when it is ready, and
ends when its standard input closes.
"""

import json
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from atcontract.protocol.errors import InputError

_START_SECONDS = 120
_STOP_SECONDS = 5


@contextmanager
def running(
    command: Sequence[str | Path], config: Mapping[str, Any], env: Mapping[str, str], log: Path
) -> Iterator[Any]:
    """Yields the child's answer."""
    with log.open("wb") as errors:
        child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            bufsize=0,
            env=env,
            # Ctrl-C must reach the run alone, which still needs its server to clean up.
            start_new_session=True,
        )
    assert child.stdin and child.stdout
    deadline = threading.Timer(_START_SECONDS, child.kill)
    deadline.start()
    try:
        with suppress(BrokenPipeError):
            child.stdin.write(json.dumps(config).encode() + b"\n")
        line = child.stdout.readline()
        deadline.cancel()
        answer = json.loads(line) if line else {"error": log.read_text()[-2000:] or "no answer"}
        if "error" in answer:
            raise InputError(f"The local server did not start: {answer['error']}")
        yield answer
    finally:
        deadline.cancel()
        child.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            child.wait(_STOP_SECONDS)
        child.kill()
        child.wait()
        child.stdout.close()
