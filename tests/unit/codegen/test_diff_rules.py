"""Each rule, from a pair of lexicons that differ in one way."""

import re
from pathlib import Path

import pytest

from atcontract.codegen.diff import diff_lexicons
from atcontract.codegen.diff.rules import RULES
from tests.unit.codegen.diff_cases import (
    DOCUMENT_CASES,
    LIKES,
    OPPOSITE,
    POSTS,
    SCHEMA_CASES,
    SHARED,
    blob,
    permissions,
    procedure,
    string,
)
from tests.unit.codegen.lexicon_files import body, document, obj, ref, save


@pytest.fixture
def changes(tmp_path):
    def between(old, new):
        folders = save(tmp_path / "old", SHARED, old), save(tmp_path / "new", SHARED, new)
        return [
            [(change.rule, change.hurts) for change in diff_lexicons(*pair).changes]
            for pair in (folders, folders[::-1])
        ]

    return between


@pytest.mark.parametrize("case", SCHEMA_CASES, ids=lambda case: case[2])
def test_a_schema_change_hurts_opposite_parties_in_requests_and_responses(changes, case):
    old, new, rule, hurts, back, back_hurts = case
    request = changes(procedure(input=body(old)), procedure(input=body(new)))
    assert request == [[(rule, hurts)], [(back, back_hurts)]]
    response = changes(procedure(output=body(old)), procedure(output=body(new)))
    assert response == [[(rule, OPPOSITE[hurts])], [(back, OPPOSITE[back_hurts])]]


@pytest.mark.parametrize("case", DOCUMENT_CASES, ids=lambda case: case[2])
def test_a_change_to_a_whole_definition(changes, case):
    old, new, rule, hurts, back, back_hurts = case
    assert changes(old, new) == [[(rule, hurts)], [(back, back_hurts)]]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (procedure(), procedure(errors=[], parameters={"type": "params", "properties": {}})),
        (document(main=string()), document(main=string(minLength=0))),
        (document(main=blob("image/*")), document(main=blob("image/*", "image/png"))),
        (document(main=obj(x=ref("#main"))), document(main=obj(x=ref("com.example.thing")))),
        (document(main=string()), document(main=string(description="Only one side has prose."))),
        (
            document(main=string(description="Deprecated.")),
            document(main=string(description="Deprecated: use y.")),
        ),
        (
            permissions({"collection": POSTS}, {"collection": LIKES}),
            permissions({"collection": LIKES + POSTS, "action": ["update", "create", "delete"]}),
        ),
    ],
)
def test_another_spelling_is_no_change(changes, old, new):
    assert changes(old, new) == [[], []]


def test_every_rule_is_tested_and_documented():
    tested = {rule for case in SCHEMA_CASES + DOCUMENT_CASES for rule in (case[2], case[4])}
    page = (Path(__file__).parents[3] / "docs/diff.md").read_text(encoding="utf-8")
    tables = "".join(line for line in page.partition("## Rules")[2].splitlines() if "|" in line)
    assert tested | {"field-renamed"} == set(RULES) == set(re.findall(r"`([a-z-]+)`", tables))
