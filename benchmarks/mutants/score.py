"""Accounts for every place: caught, or else explained by a row of reasons.tsv.

The reasons are model-labelled, from reading the reference's source.
"""

import csv
from collections import Counter
from pathlib import Path

REASONS = Path(__file__).with_name("reasons.tsv")
LABELS = {
    "invisible": "no client can see the difference, or provoke the place",
    "private": "the reference's own policy, account pages or optional services",
    "gap": "a client can see it, and no check does",
}


def reasons():
    """The label and reason of each `file:line`."""
    with REASONS.open(newline="") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    return {f"{row['file']}:{line}": row for row in rows for line in row["lines"].split()}


def print_score(progress):
    """A row of TSV for each place that is not caught, and then the totals."""
    known, reached, counts = reasons(), progress.reached(), Counter()
    for id, place in sorted(progress.places.items()):
        if id in progress.caught:
            continue
        fate = "survives" if id in reached else "unreached"
        row = known.get(id.rpartition(":")[0], {"label": "unexplained", "reason": place["code"]})
        counts[row["label"]] += 1
        fate = "stops a check" if id in progress.stopping else fate
        print(row["label"], fate, place["kind"], id, row["reason"], sep="\t")
    caught, missed = len(progress.caught), counts["gap"] + counts["unexplained"]
    print(f"\n{len(progress.places)} places, {len(reached)} reached, {caught} caught")
    for label, meaning in (LABELS | {"unexplained": f"not in {REASONS.name}"}).items():
        print(f"{counts[label]:5} {label}: {meaning}")
    print(f"Caught {caught} of the {caught + missed} that are neither invisible nor private.")
    if untried := sum(not entry["tried"] for entry in progress.checks.values()):
        print(f"{untried} checks are still to be tried: run this again.")
