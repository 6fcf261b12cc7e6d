"""What is known so far. It is saved after each step, so that a stopped run can go on."""

import hashlib
import inspect
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from atcontract.local import provision
from atcontract.local.stack import NODE_FILES

RELEASE = provision.digest(NODE_FILES / "package-lock.json")
FILE = Path(__file__).parents[2] / "build" / f"mutants-{RELEASE}.json"


@dataclass
class Progress:
    places: dict = field(default_factory=dict)
    """The kind and source of each place, by id."""
    checks: dict = field(default_factory=dict)
    """By `stack check`: what it reaches and breaks unmutated, and whether mutants have met it."""
    caught: dict = field(default_factory=dict)
    """For each place, an expectation that its mutant breaks."""
    stopping: dict = field(default_factory=dict)
    """Places whose mutant cut a check short, and whether their other checks have been tried."""

    @classmethod
    def load(cls):
        return cls(**json.loads(FILE.read_text())) if FILE.exists() else cls()

    def save(self):
        FILE.parent.mkdir(exist_ok=True)
        FILE.with_suffix(".new").write_text(json.dumps(asdict(self)))
        FILE.with_suffix(".new").replace(FILE)

    def reached(self):
        return {place for entry in self.checks.values() for place in entry["reaches"]}


def fingerprint(check):
    """Changes with the check's own source and its expectations, but not with what it imports."""
    body = inspect.getsource(check.body) if inspect.isfunction(check.body) else ""
    return hashlib.sha256(f"{body}{sorted(check.expectation_ids)}".encode()).hexdigest()[:12]
