import json
import subprocess
import sys
from random import Random

import pytest
from click.testing import CliRunner

from atcontract.cli import main
from atcontract.codegen.diff import diff_lexicons
from atcontract.codegen.read.lexicons import PIN_FOLDER, read_pin
from tests.unit.codegen.lexicon_files import (
    INTEGER,
    STRING,
    body,
    document,
    obj,
    ref,
    save,
    shuffled,
    union,
)


def run(*arguments):
    return CliRunner().invoke(main, ["diff", *map(str, arguments)])


@pytest.fixture
def pair(tmp_path):
    """Two folders, built by one function from two values."""
    return lambda build, old, new: (
        save(tmp_path / "old", *build(old)),
        save(tmp_path / "new", *build(new)),
    )


def tagged(tag):
    return [
        document(
            "com.example.defs",
            tag=tag,
            tree=obj(children={"type": "array", "items": union("#tree")}, tag=ref("#tag")),
        ),
        document(
            "com.example.get", main={"type": "query", "output": body(ref("com.example.defs#tree"))}
        ),
        document("com.example.other", main={"type": "query", "output": body(obj())}),
    ]


def test_a_change_reaches_endpoints_through_recursive_refs(pair, tmp_path):
    result = run(*pair(tagged, STRING, {**STRING, "maxLength": 9}), "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["format"], report["breaking"]) == (1, 1, True)
    assert report["changes"] == [
        {
            "rule": "bound-tightened",
            "kind": "breaking",
            "lexicon": "com.example.defs",
            "path": "#tag",
            "sentence": "The maxLength of #tag tightened from none to 9.",
            "hurts": ["servers"],
            "endpoints": ["com.example.get"],
            "records": [],
            "file": f"{tmp_path}/new/com.example.defs.json",
            "line": 7,
            "reason": None,
        }
    ]


def test_a_change_to_a_record_hurts_both_parties(pair):
    def build(tag):
        record = {"type": "record", "key": "tid", "record": obj(tag=ref("com.example.defs#tag"))}
        return [*tagged(tag), document("com.example.post", main=record)]

    (change,) = diff_lexicons(*pair(build, STRING, {**STRING, "maxLength": 9})).changes
    assert (change.hurts, change.records) == (("clients", "servers"), ("com.example.post",))


def test_a_ref_with_a_new_target_is_judged_by_the_targets_shape(pair):
    def build(target):
        v1, v2 = obj(next=ref("#v1"), n=STRING), obj(next=ref("#v2"), n=INTEGER)
        return [document(main={"type": "query", "output": body(ref(target))}, v1=v1, v2=v2)]

    changes = diff_lexicons(*pair(build, "#v1", "#v2")).changes
    assert [(each.rule, each.path) for each in changes] == [
        ("ref-changed", "output"),
        ("type-changed", "output.n"),
    ]


def test_reordering_the_pin_is_no_change(tmp_path):
    result = run(PIN_FOLDER, save(tmp_path, *shuffled(list(read_pin().values()), Random(3))))
    assert result.exit_code == 0
    assert result.stdout.endswith(": no changes.\n")


def test_text_lists_rewording_apart_and_compatible_changes_exit_0(pair):
    old = {**STRING, "description": "A tag."}
    result = run(*pair(tagged, old, {**STRING, "description": "A label.", "default": "x"}))
    assert result.exit_code == 0
    assert result.stdout.splitlines()[1:] == [
        "",
        "Compatible",
        "  com.example.defs",
        '    The default of #tag changed from none to "x". [default-changed]',
        "      Reaches com.example.get.",
        "",
        "Reworded",
        "  com.example.defs",
        '    The description of #tag changed from "A tag." to "A label.". [reworded]',
    ]


@pytest.mark.parametrize("style", ["text", "markdown", "json"])
def test_lexicon_text_cannot_drive_the_terminal(pair, style):
    result = run(*pair(tagged, obj(), obj(**{"\x1b[2J\n# {x}\u202e": STRING})), "--format", style)
    assert "optional-field-added" in result.stdout
    assert all(line.isprintable() and "# {x}" not in line[:6] for line in result.stdout.split("\n"))


def test_lexicon_text_is_code_in_markdown(pair):
    default = "a <img> ![x](y) `b` @name www.example.com *c* d"
    result = run(*pair(tagged, STRING, {**STRING, "default": default}), "--format", "markdown")
    assert '"a `<img>` `![x](y)` `` `b` `` `@name` `www.example.com` `*c*` d"' in result.stdout


def test_only_narrows_the_changelog_and_the_exit_status(pair):
    folders = pair(tagged, STRING, INTEGER)
    assert run(*folders, "--only", "com.example.defs").exit_code == 1
    assert run(*folders, "--only", "com.example.other").exit_code == 0
    assert run(*folders, "--only", "com.exampel").exit_code == 2


def test_a_set_that_cannot_be_read_exits_2(tmp_path):
    result = run(PIN_FOLDER, tmp_path / "missing", "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "There is no folder" in result.stderr


def test_diff_needs_no_build_time_package():
    script = (
        "import sys; sys.modules.update(black=None, jinja2=None, datamodel_code_generator=None);"
        "from atcontract.cli import main; main()"
    )
    command = [sys.executable, "-c", script, "diff", PIN_FOLDER, PIN_FOLDER]
    assert b"no changes" in subprocess.run(command, capture_output=True, check=True).stdout
