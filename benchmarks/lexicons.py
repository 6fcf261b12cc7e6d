"""Times `atcontract diff` and `atcontract generate` on the pin, and on ten copies of it.

Run `python benchmarks/lexicons.py`. Figures are for whole processes: medians of several runs.
For `diff`, every string field of the new side has a changed bound. Needs Linux or macOS.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from atcontract.codegen.reader import PIN_NAMESPACE, read_pin


def write_copies(folder, copies, *, edited):
    def edit(node):
        if edited and node.get("type") == "string":
            node["maxGraphemes"] = 9999
        return node

    folder.mkdir()
    for copy in range(copies):
        text = json.dumps(read_pin()).replace(PIN_NAMESPACE, f"com.copy{copy}.")
        for nsid, document in json.loads(text, object_hook=edit).items():
            (folder / f"{nsid}.json").write_text(json.dumps(document))
    return folder


def cost(arguments, status):
    """Wall and CPU seconds of one run."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "atcontract", *arguments], capture_output=True)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != status or not done.stdout:
        sys.exit(done.stderr.decode())
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def report(name, schemas, costs):
    wall, cpu = map(median, zip(*costs, strict=True))
    print(f"{name:<9}{schemas:>8}{wall:>9.2f}{cpu:>9.2f}")


def main():
    print(f"{'':<9}{'schemas':>8}{'wall, s':>9}{'CPU, s':>9}")
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            old = write_copies(Path(scratch, "old"), copies, edited=False)
            new = write_copies(Path(scratch, "new"), copies, edited=True)
            schemas = copies * len(read_pin())
            report("diff", schemas, [cost(["diff", old, new], 1) for _ in range(5)])
            outs = [Path(scratch, f"out{run}") for run in range(3)]
            runs = [cost(["generate", "--lexicons", old, "--out", out], 0) for out in outs]
            report("generate", schemas, runs)


if __name__ == "__main__":
    main()
