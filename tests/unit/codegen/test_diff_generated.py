"""The diff of the generated code is a changelog too: it shows each change, and nothing else."""

import shutil
from collections import Counter

import pytest

from atcontract.codegen.compile.generate import render
from atcontract.codegen.compile.names import module_paths
from atcontract.codegen.diff import compare
from atcontract.codegen.pin import pinned_part
from atcontract.codegen.read.lexicons import read_lexicons, read_pin
from atcontract.codegen.read.parsing import LexiconSet
from atcontract.codegen.read.sources import load_source
from tests.unit.codegen.diff_cases import DOCUMENT_CASES, SCHEMA_CASES, SHARED, procedure
from tests.unit.codegen.lexicon_files import INTEGER, body, save

# These have no data for a model to describe, or change no structure.
UNSEEN = {"reworded", "permission-added"}


def changed_lines(old, new):
    """The lines that go or come in each lexicon's modules, for lexicons that have any."""
    sides = []
    for lexicons in (old, new):
        files, lines = render(lexicons, "example"), {}
        for nsid, module in module_paths(lexicons).items():
            paths = (f"{kind}/{module.replace('.', '/')}.py" for kind in ("models", "contracts"))
            lines[nsid] = Counter(line for p in paths for line in files.get(p, "").splitlines())
        sides.append(lines)
    changed = {}
    for nsid in old.keys() | new.keys():
        before, after = (side.get(nsid, Counter()) for side in sides)
        if lines := (before - after) + (after - before):
            changed[nsid] = list(lines)
    return changed


def with_bystander(schema):
    if schema["type"] != "object":
        return schema
    return schema | {"properties": schema["properties"] | {"bystander": {**INTEGER, "maximum": 7}}}


def cases():
    for number, (old, new, rule, *_) in enumerate(SCHEMA_CASES):
        for section in ("input", "output"):
            pair = [procedure(**{section: body(with_bystander(each))}) for each in (old, new)]
            yield f"com.example.{section}{number}", rule, pair
    for number, (old, new, rule, *_) in enumerate(DOCUMENT_CASES):
        if old is not SHARED:
            yield f"com.example.whole{number}", rule, [old, new]


def test_each_kind_of_change_shows_and_touches_nothing_else(tmp_path):
    old, new = (
        read_lexicons(
            save(
                tmp_path / str(side), SHARED, *(pair[side] | {"id": id} for id, _, pair in cases())
            )
        )
        for side in (0, 1)
    )
    changed = changed_lines(old, new)
    hidden = [(id, rule) for id, rule, _ in cases() if rule not in UNSEEN and id not in changed]
    assert hidden == []
    assert SHARED["id"] not in changed
    assert [line for lines in changed.values() for line in lines if "bystander" in line] == []


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_real_history():
    old = pinned_part(load_source("0.14.0"))
    changes = compare(old, LexiconSet("the pin", read_pin())).changes
    changed = changed_lines(old.lexicons, read_pin())
    edited = {change.lexicon for change in changes}
    assert len(edited) > 30
    assert edited <= changed.keys() <= edited.union(*(change.endpoints for change in changes))
    for change in changes:
        # What the path ends in, unless that is a whole section or a definition.
        if "." in change.path:
            field = change.path.rpartition(".")[2].removesuffix("[]")
            assert any(field in line for line in changed[change.lexicon]), change
