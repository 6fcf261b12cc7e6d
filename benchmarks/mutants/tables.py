"""The two tables that account for the places: who catches each, or why nobody does."""

import csv
from pathlib import Path

CAUGHT = Path(__file__).with_name("caught.tsv")
REASONS = Path(__file__).with_name("reasons.tsv")
LABELS = {
    "unreachable": "no client can get there",
    "invisible": "a client can get there, and sees no difference",
    "fatal": "the server answers nothing, so no run can start",
    "private": "the reference's own policy, pages or optional features",
    "wait": "a client can see it, after a wait that no check makes",
    "gap": "a client can see it, and no check does",
}
EXCUSES = ("unreachable", "invisible", "private")
MISSES = ("wait", "gap", "unexplained")


def _rows(file):
    with file.open(newline="") as table:
        return list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


def read_reasons():
    """The row of each `file:line` or `file:line:column`."""
    return {f"{row['file']}:{at}": row for row in _rows(REASONS) for at in row["lines"].split()}


def reason_for(place, reasons):
    row = reasons.get(place) or reasons.get(place.rpartition(":")[0])
    return (row["label"], row["reason"]) if row else ("unexplained", "")


def read_caught():
    return {row["place"]: ((row["stack"], row["check"]), row["finding"]) for row in _rows(CAUGHT)}


def write_caught(caught):
    rows = [(place, *trial, finding) for place, (trial, finding) in sorted(caught.items())]
    heading = ("place", "stack", "check", "finding")
    CAUGHT.write_text("".join("\t".join(row) + "\n" for row in (heading, *rows)))
