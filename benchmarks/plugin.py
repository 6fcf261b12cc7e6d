"""What the pytest plugin costs: unused, and by the number of records that a test leaves."""

import resource
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from statistics import median

from atcontract.codegen.generate import generate
from atcontract.testing.config import read_config
from atcontract.testing.pds import open_pds

LEXICONS = Path(__file__).parents[1] / "examples" / "bookclub" / "lexicons"
NAMESPACE = "com.example.bookclub"


def cpu_of_pytest(folder: Path, *arguments: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "pytest", *arguments]
    subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def unused(folder: Path) -> None:
    (folder / "test_nothing.py").write_text("def test_nothing(): pass")
    pairs = [(cpu_of_pytest(folder), cpu_of_pytest(folder, "-pno:atcontract")) for _ in range(11)]
    loaded, blocked = (median(each) * 1000 for each in zip(*pairs, strict=True))
    print(f"CPU time of a one-test run: {loaded:.0f} ms with the plugin, {blocked:.0f} ms without")


def used(folder: Path) -> None:
    generate(LEXICONS, folder / "schemas")
    sys.path.append(str(folder))
    club = import_module(f"schemas.models.{NAMESPACE}.club").Record
    with open_pds(read_config(NAMESPACE, folder, url="local")) as pds:
        with pds.scenario(4):
            pass
        print("records  set-up    write     wait    empty  CPU here (ms)")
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
