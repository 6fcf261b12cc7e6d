"""Accounts for every place: caught, or else explained by a row of reasons.tsv."""

from collections import Counter

from benchmarks.mutants.tables import LABELS, MISSES, REASONS, read_reasons, reason_for


def score(progress):
    """Yield a row of TSV for each place that is not caught, and then the totals."""
    reasons, reached = read_reasons(), progress.reached()
    labels, unprovoked = Counter(), Counter()
    for id, place in sorted(progress.places.items()):
        if id in progress.caught:
            continue
        label, reason = reason_for(id, reasons)
        labels[label] += 1
        fate = "survives" if id in reached else "unreached"
        unprovoked[label] += place["kind"] == "guard" and fate == "unreached"
        if id in progress.stopping:
            fate = f"stops {progress.stopping[id]}"
        yield "\t".join((label, fate, place["kind"], id, reason or place["code"]))
    caught = len(progress.caught)
    yield f"\n{len(progress.places)} places, {len(reached)} reached, {caught} caught"
    for label, meaning in (LABELS | {"unexplained": f"not in {REASONS.name}"}).items():
        yield f"{labels[label]:5} {label}: {meaning}"
    missed = sum(labels[label] for label in MISSES)
    yield _share("Caught", caught, missed, labels["private"], "observe")
    provoked = sum(progress.places[id]["kind"] == "guard" for id in reached)
    untried = unprovoked.total() - unprovoked["unreachable"] - unprovoked["private"]
    yield _share("Refusals provoked", provoked, untried, unprovoked["private"], "provoke")


def _share(title, got, missed, private, verb):
    def of(total):
        return f"{total} ({got / max(total, 1):.1%})"

    return (
        f"{title}: {got} of the {of(got + missed)} that a client can {verb}, "
        f"or of {of(got + missed + private)} with the private ones"
    )
