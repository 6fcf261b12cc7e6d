"""`diff` and `generate` on the pin, and on all the makers' lexicons of its release.

For `diff`, every string field of the new side has a changed bound.
"""

import json
import tempfile
from pathlib import Path

from atcontract.codegen.read.lexicons import read_dependencies, read_pin
from benchmarks.timing import ATCONTRACT, Job, heading, measure


def write(folder, lexicons, *, edited):
    def edit(node):
        if edited and node.get("type") == "string":
            node["maxGraphemes"] = 9999
        return node

    folder.mkdir()
    for nsid, document in json.loads(json.dumps(lexicons), object_hook=edit).items():
        (folder / f"{nsid}.json").write_text(json.dumps(document))
    return folder


def diff(old, new):
    return Job([*ATCONTRACT, "diff", old, new], statuses=[1])


def generate(lexicons):
    def into_a_new_folder():
        out = tempfile.mkdtemp(dir=lexicons.parent)
        return Job([*ATCONTRACT, "generate", "--lexicons", lexicons, "--out", out])()

    return into_a_new_folder


def main():
    sets = read_pin(), read_pin() | read_dependencies()
    heading(f"Lexicons: the pin has {len(sets[0])}, and its release {len(sets[1])}")
    with tempfile.TemporaryDirectory() as scratch:
        for lexicons in sets:
            count = len(lexicons)
            old = write(Path(scratch, f"old{count}"), lexicons, edited=False)
            new = write(Path(scratch, f"new{count}"), lexicons, edited=True)
            again = Job([*ATCONTRACT, "generate", "--lexicons", old, "--out", f"{old}_models"])
            jobs = {"generate": generate(old), "generate, again": again, "diff": diff(old, new)}
            measure({f"{name}, {count} lexicons": job for name, job in jobs.items()}, runs=3)


if __name__ == "__main__":
    main()
