"""`diff` and `generate` on the pin, and on ten copies of it.

For `diff`, every string field of the new side has a changed bound.
"""

import json
import tempfile
from pathlib import Path

from atcontract.codegen.read.lexicons import PIN_NAMESPACE, read_pin
from benchmarks.timing import ATCONTRACT, Job, figure, heading, measure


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


def diff(old, new):
    return Job([*ATCONTRACT, "diff", old, new], statuses=[1])


def generate(lexicons):
    def into_a_new_folder():
        out = tempfile.mkdtemp(dir=lexicons.parent)
        return Job([*ATCONTRACT, "generate", "--lexicons", lexicons, "--out", out])()

    return into_a_new_folder


def scaling(name, of_the_pin, of_ten, seconds):
    jobs = {f"{name}, the pin": of_the_pin, f"{name}, ten copies": of_ten}
    one, ten = measure(jobs, runs=3)
    figure(f"{name} of the pin, seconds", one.wall, at_most=seconds)
    figure(f"{name} of ten copies, times that", ten.wall / one.wall, at_most=10)


def main():
    heading(f"Lexicons: the pin has {len(read_pin())}")
    with tempfile.TemporaryDirectory() as scratch:
        old = [write_copies(Path(scratch, f"old{n}"), n, edited=False) for n in (1, 10)]
        new = [write_copies(Path(scratch, f"new{n}"), n, edited=True) for n in (1, 10)]
        scaling("generate", *map(generate, old), seconds=3)
        scaling("diff", *map(diff, old, new), seconds=0.5)


if __name__ == "__main__":
    main()
