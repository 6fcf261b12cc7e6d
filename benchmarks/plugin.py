"""What the pytest plugin costs: unused, and by the number of records that a test leaves."""

import sys
import tempfile
import time
from importlib import import_module
from itertools import pairwise
from pathlib import Path

from atcontract.codegen.compile.generate import generate
from atcontract.testing.config import read_config
from atcontract.testing.pds import open_pds
from benchmarks.timing import Job, heading, measure

LEXICONS = Path(__file__).parents[1] / "examples" / "bookclub" / "lexicons"
NAMESPACE = "com.example.bookclub"


def unused(folder: Path) -> None:
    heading("A one-test run that does not use the plugin")
    test = folder / "test_nothing.py"
    test.write_text("def test_nothing(): pass")
    pytest = [sys.executable, "-m", "pytest", "-pno:asyncio", test]
    measure({"installed": Job(pytest), "blocked": Job([*pytest, "-pno:atcontract"])}, runs=11)


def used(folder: Path) -> None:
    generate(LEXICONS, folder / "schemas")
    sys.path.append(str(folder))
    club = import_module(f"schemas.models.{NAMESPACE}.club").Record
    with open_pds(read_config(NAMESPACE, folder, url="local")) as pds:
        with pds.scenario(4):
            pass
        heading("records  set-up    write     wait    empty  CPU here (ms)")
        for count in (0, 5, 500, 5000):
            marks, cpu = [time.perf_counter()], time.process_time()
            with pds.scenario(4) as scenario:
                alice = scenario.accounts[0]
                marks.append(time.perf_counter())
                alice.create_many(club(name=str(n), invited=[alice.did]) for n in range(count))
                marks.append(time.perf_counter())
                scenario.wait_for_backlinks(alice.did, club, "invited[]", count=count)
                marks.append(time.perf_counter())
            marks.append(time.perf_counter())
            spans = [end - start for start, end in pairwise(marks)]
            spans.append(time.process_time() - cpu)
            print(f"{count:7}", *(f"{span * 1000:8.0f}" for span in spans))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        unused(Path(scratch))
        used(Path(scratch))
