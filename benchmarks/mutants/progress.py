"""What is known of this revision so far. It is saved often, so that a stopped run can go on."""

import hashlib
import pickle
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).parents[2]
FILE = ROOT / "build" / "mutants.pickle"
_SOURCE_FOLDERS = ("atcontract", "generated", "handwritten", "profiles", "runner")


def revision():
    """A digest of all that decides a verdict, the reference's lockfile among it."""
    files = (file for folder in _SOURCE_FOLDERS for file in sorted((ROOT / folder).rglob("*")))
    digest = hashlib.sha256()
    for file in files:
        if file.is_file() and file.suffix != ".pyc":
            digest.update(file.read_bytes())
    return digest.hexdigest()


@dataclass
class Progress:
    """A `trial` is a pair: the name of a stack, and the id of a check to run on it."""

    revision: str
    seconds: float = 0.0
    # The kind and source of each place, by id.
    places: dict = field(default_factory=dict)
    # The outcome of each trial with no switch on.
    baselines: dict = field(default_factory=dict)
    # The same for the whole suite, by stack.
    whole_runs: dict = field(default_factory=dict)
    # For each place, a trial and the expectation that its mutant breaks there.
    caught: dict = field(default_factory=dict)
    # For each place, the trials that its mutant has met.
    met: dict = field(default_factory=dict)
    # For each place, a check that its mutant cuts short without a finding.
    stopping: dict = field(default_factory=dict)
    conflicts: list = field(default_factory=list)
    # The steps that are not to be taken again.
    done: set = field(default_factory=set)

    @classmethod
    def load(cls):
        """No result is kept from another revision: only which mutants to try apart."""
        saved, now = pickle.loads(FILE.read_bytes()) if FILE.exists() else cls(""), revision()
        if saved.revision == now:
            return saved
        stopping = {at: id for at, id in saved.stopping.items() if at not in saved.caught}
        return cls(now, stopping=stopping, conflicts=saved.conflicts)

    def save(self):
        FILE.parent.mkdir(exist_ok=True)
        # The workers go on changing the originals.
        fields = {name: copy(value) for name, value in vars(self).items()}
        FILE.with_suffix(".new").write_bytes(pickle.dumps(Progress(**fields)))
        FILE.with_suffix(".new").replace(FILE)

    def reached(self):
        outcomes = (*self.baselines.values(), *self.whole_runs.values())
        return set().union(*(outcome.reached for outcome in outcomes))
