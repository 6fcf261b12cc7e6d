"""`diff` as a gate in CI: faults, guesses, accepted changes and annotations."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path
from random import Random

import pytest
import yaml

from atcontract.codegen.diff import compare, diff_lexicons
from atcontract.codegen.diff.render import RENDERERS
from atcontract.codegen.read.files import LexiconFile
from atcontract.codegen.read.lexicons import read_pin
from atcontract.codegen.read.parsing import parse_files
from tests.unit.codegen.lexicon_files import (
    INTEGER,
    STRING,
    cli,
    commit,
    document,
    edited,
    git,
    obj,
    places,
    record,
    ref,
    save,
    union,
)

THING = "com.example.thing"
SHORT, LONG = {**STRING, "maxLength": 20}, {**STRING, "maxLength": 30}


@pytest.fixture
def sides(tmp_path, monkeypatch):
    """Saves one document, or a list of them, as `old` and as `new`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)

    def write(*pair):
        for name, side in zip(("old", "new"), pair, strict=True):
            save(tmp_path / name, *(side if isinstance(side, list) else [side]))
        return "old", "new"

    return write


def found(*pair, **options):
    return [(change.rule, change.path) for change in diff_lexicons(*pair, **options).changes]


def test_outside_refs_are_compared_by_name(sides):
    same, moved = ref("net.example.defs#person"), ref("net.example.defs#group")
    pair = sides(record(a=same, b=same), record(a=same, b=moved))
    assert found(*pair) == [("type-changed", "record.b")]
    assert cli("diff", "old", "old").exit_code == 0


def test_a_fault_outside_the_scope_is_not_mentioned(sides):
    pair = sides([record()], [record(), record("net.example.card", x={"type": "float"})])
    assert cli("diff", *pair).exit_code == 2
    for option in ("--only=com.example", "--exclude=net.example.*", "--exclude=./new/net.*.json"):
        result = cli("diff", *pair, option)
        assert (result.exit_code, result.stdout) == (0, "old to new: no changes.\n")


@pytest.mark.parametrize(
    ("broken", "repaired"),
    [
        (record(x={"type": "boolean", "default": "true"}), {"type": "boolean", "default": True}),
        (record(required="x", x={"type": "float"}), STRING),
        (record(x={"type": "array"}), {"type": "array", "items": STRING}),
        (record(x={**STRING, "format": "url"}), {**STRING, "format": "uri"}),
        (record(x=ref("#gone")), ref("com.atproto.repo.strongRef")),
        (record(x=union("#gone")), union("com.atproto.repo.strongRef")),
        (record(required="x"), STRING),
        (edited(record(x=STRING), ("defs", "main", "key"), ...), STRING),
        (edited(record(x=STRING), ("lexicon",), "1"), STRING),
    ],
)
def test_a_repair_passes_and_the_rest_is_still_compared(sides, broken, repaired):
    required = broken["defs"]["main"]["record"]["required"]
    broken = edited(broken, ("defs", "main", "record", "properties", "y"), SHORT)
    result = cli("diff", *sides(broken, record(required=required, x=repaired, y=SHORT)))
    assert result.exit_code == 0, result.output
    assert f"Faults that the old side had\n  old/{THING}.json:" in result.stdout

    changes = diff_lexicons(*sides(broken, record(required=required, x=repaired, y=LONG))).changes
    assert [c.path for c in changes if c.kind == "breaking"] == ["record.y"]


def test_only_a_new_fault_fails_and_the_changelog_is_printed_with_it(sides):
    bad = {"type": "float"}
    assert cli("diff", *sides(record(x=bad), record(a=STRING, x=bad))).exit_code == 0
    result = cli("diff", *sides(record(x=STRING), record(x=bad, n=INTEGER)))
    assert result.exit_code == 2
    assert "record.n was added" in result.stdout
    assert (
        f"New faults\n  new/{THING}.json:12: $.defs.main.record.properties.x.type" in result.stdout
    )
    assert "removed" not in result.stdout


def test_a_file_cut_short_is_not_taken_for_an_addition(sides):
    pair = sides(record(), record())
    Path(f"old/{THING}.json").write_text(json.dumps(record())[:-5])
    assert found(*pair) == []
    assert [cli("diff", *each).exit_code for each in (pair, pair[::-1])] == [0, 2]


def test_a_missing_old_side_makes_everything_new(sides, tmp_path):
    commit(tmp_path)
    sides([], record())
    for old in ("old", "absent", "HEAD:new", "HEAD"):
        result = cli("diff", old, "new")
        assert result.exit_code == 0
        assert "holds no lexicon, so all are new" in result.stdout
        assert "[schema-added]" in result.stdout
    for slip in ("HEAD:nwe", "HEAD~1", "main..HEAD", "origin/main", "0.21", "unknown:new", ""):
        assert cli("diff", slip, "new").exit_code == 2
    assert cli("diff", "new", "old").exit_code == 1
    assert cli("diff", "old", "old").exit_code == 2


def test_a_revision_alone_means_the_same_folder_then(sides, tmp_path):
    sides([], record(x=SHORT))
    commit(tmp_path)
    git(tmp_path, "branch", "develop")
    sides([], record(x=LONG))
    assert found("develop", "new") == [("bound-loosened", "record.x")]


def test_any_damage_on_either_side_gives_a_changelog():
    random, faulty = Random(5), 0
    junk = [..., None, True, -1, "", "#x", "ref", "union", [], [[]], {}, {"type": "string"}]
    for sound in random.choices(list(read_pin().values()), k=400):
        pair = [
            edited(sound, random.choice(list(places(sound))[1:])[0], random.choice(junk))
            for _ in range(2)
        ]
        old, new = (parse_files([LexiconFile("f", json.dumps(d).encode())], "f") for d in pair)
        changelog = compare(old, new)
        faulty += bool(changelog.new_faults)
        assert compare(new, new).changes == compare(new, new).new_faults == ()
        assert all(isinstance(render(changelog), str) for render in RENDERERS.values())
    assert faulty > 200


@pytest.mark.parametrize(
    ("old", "new", "renames"),
    [
        (
            {"colour": STRING, "flavour": STRING},
            {"color": STRING, "flavor": STRING},
            ["color", "flavor"],
        ),
        ({"colour": STRING}, {"color": STRING, "origin": STRING}, ["color"]),
        ({"colour": SHORT}, {"color": LONG}, ["color"]),
        ({"tag": STRING}, {"tags": {"type": "array", "items": STRING}}, ["tags"]),
        ({"body": SHORT}, {"text": SHORT}, ["text"]),
        ({"body": SHORT}, {"count": INTEGER, "origin": STRING}, []),
    ],
)
def test_a_rename_is_pointed_out_but_does_not_fail(sides, old, new, renames):
    result = cli("diff", *sides(record(**old), record(**new)), "--json")
    guesses = [c["sentence"] for c in json.loads(result.stdout)["changes"] if c["kind"] == "guess"]
    assert sorted(sentence.split()[-1].rstrip(".") for sentence in guesses) == renames
    assert result.exit_code == 0


def test_renaming_a_required_field_fails_for_what_is_certain(sides):
    pair = sides(
        record(required=["colour"], colour=STRING), record(required=["color"], color=STRING)
    )
    assert {(c.rule, c.kind) for c in diff_lexicons(*pair).changes} == {
        ("required-field-added", "breaking"),
        ("required-field-removed", "breaking"),
        ("field-renamed", "guess"),
    }


def with_accepted(pair, text, *options):
    Path("accepted.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return cli("diff", *pair, "--accepted", "accepted.toml", *options)


def test_a_printed_entry_needs_a_reason_and_accepts_that_change_alone(sides):
    odd = 'x"\\\x1b\u202e'
    pair = sides(record(**{odd: SHORT}), record(**{odd: LONG}))
    entry = cli("diff", *pair, "--format", "accept").stdout
    assert entry.replace("\n", "").isprintable()
    assert tomllib.loads(entry)["accept"][0]["path"] == f"record.{odd}"
    assert "[[accept]] number 1: `reason` is empty" in with_accepted(pair, entry).stderr

    entry = entry.replace('reason = ""', 'reason = "Nobody uses it yet."')
    result = with_accepted(pair, entry.replace("\n", "\r\n").encode("utf-8-sig"))
    assert result.exit_code == 0
    assert "Accepted: Nobody uses it yet." in result.stdout
    assert "Stale" not in result.stdout

    later = sides(record(**{odd: LONG}), record(**{odd: STRING}))
    result = with_accepted(later, entry)
    assert result.exit_code == 1
    assert f"No breaking change matches {THING}: The maxLength" in result.stdout
    assert with_accepted(("new", "new"), entry).exit_code == 0


@pytest.mark.parametrize(
    ("terms", "status", "stale"),
    [
        ('rule = "bound-loosened"', 0, False),
        ('rule = "bound-tightened"', 1, False),
        ('prefix = "com.example.*"', 0, False),
        ('prefix = "com.example."\nrule = "bound-tightened"', 1, False),
        ('prefix = "com.exampel."', 1, True),
    ],
)
def test_exemptions(sides, terms, status, stale):
    result = with_accepted(
        sides(record(x=SHORT), record(x=LONG)), f'[[exempt]]\n{terms}\nreason = "r"'
    )
    assert (result.exit_code, "Stale" in result.stdout) == (status, stale)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[exempt]]\nreason = "r"', "[[exempt]] number 1: needs a prefix or a rule"),
        ('[[exempt]]\nrule = "bound-losened"\nreason = "r"', "names no rule"),
        ('[[accepts]]\nreason = "r"', "`accepts` is not a key"),
        ('[accept]\nreason = "r"', "`accept` must be a valid list"),
        ("<<<<<<< HEAD", "not valid TOML"),
        ("[[accept]]".encode("utf-16"), "Save it as UTF-8"),
        ("a." * 30_000 + "a = 1", "limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_of_accepted_changes_is_explained(sides, text, message):
    result = with_accepted(sides(record(), record()), text)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_annotations_stand_at_the_changed_line_and_stay_text(sides):
    name = "x\n::stop-commands::%0A"
    gone = record("com.example.gone")
    pair = sides([record(**{name: SHORT}), gone], record(a=STRING, **{name: LONG}))
    text = Path(f"new/{THING}.json").read_text().splitlines()
    line = next(n for n, each in enumerate(text, 1) if "maxLength" in each)
    removal, change, summary = cli("diff", *pair, "--format", "github").stdout.splitlines()
    assert removal.startswith("::error file=old/com.example.gone.json,title=schema-removed::")
    assert change.startswith(f"::error file=new/{THING}.json,line={line},title=bound-loosened::")
    assert "record.x\\n::stop-commands::%250A loosened" in change
    assert summary == "Lexicons: 2 breaking, 1 compatible, 0 reworded."


def test_the_action_annotates_a_shallow_checkout(tmp_path):
    action = Path(__file__).parents[3] / ".github/actions/diff/action.yml"
    step = yaml.safe_load(action.read_text())["runs"]["steps"][-1]
    origin, clone = tmp_path / "origin", tmp_path / "clone"
    save(origin / "my lexicons", record(x=SHORT))
    base = git(commit(origin), "rev-parse", "HEAD").strip()
    save(origin / "my lexicons", record(x=LONG), document("com.example.draft", main=obj(["x"])))
    git(tmp_path, "clone", "--depth=1", commit(origin).as_uri(), clone)
    (tmp_path / "atcontract").symlink_to(sys.prefix)
    inputs = {"lexicons": "my lexicons", "base": base, "exclude": "*.draft\nother\n"}
    env = {name: inputs.get(v.split()[1].split(".")[1], "") for name, v in step["env"].items()}
    env |= {"RUNNER_TEMP": tmp_path, "GITHUB_WORKSPACE": clone, "GITHUB_STEP_SUMMARY": "summary"}
    command = ["bash", "-eo", "pipefail", "-c", step["run"]]
    done = subprocess.run(command, cwd=clone, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert done.stdout.startswith(f"::error file=my lexicons/{THING}.json,line=13,")
    assert "## Breaking" in (clone / "summary").read_text()
