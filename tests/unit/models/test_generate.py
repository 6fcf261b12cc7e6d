"""`atcontract generate`, and what it does to the output folder."""

import difflib
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import atcontract.generated
from atcontract.cli import main
from atcontract.codegen.compile.generate import render
from atcontract.codegen.read.lexicons import PIN_FOLDER, read_lexicons, read_pin
from tests.unit.models.conftest import an_object, ref, write_lexicons

INTEGER = {"type": "integer"}
NOTE = {"com.example.note": {"main": an_object(n=INTEGER)}}
QUERY = {"org.other.getThing": {"main": {"type": "query"}}}


def contents(folder, pattern="*"):
    files = (path for path in folder.rglob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in files}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "mine"


@pytest.fixture
def run(tmp_path_factory, out):
    def run_(lexicons, out=out):
        folder = write_lexicons(tmp_path_factory.mktemp("lexicons"), lexicons)
        return CliRunner().invoke(main, ["generate", "--lexicons", str(folder), "--out", str(out)])

    return run_


def test_the_committed_output_has_not_drifted():
    committed = contents(Path(atcontract.generated.__file__).parent, "*.py")
    assert committed == render(read_pin(), "atcontract.generated"), "run `make generate`"


def test_the_command_writes_the_same_in_other_processes_with_another_hash_seed(tmp_path):
    options = ["--lexicons", PIN_FOLDER, "--out", tmp_path, "--package", "atcontract.generated"]
    command = [sys.executable, "-m", "atcontract", "generate", *options]
    subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": "1"}, check=True)
    assert contents(tmp_path, "*.py") == contents(
        Path(atcontract.generated.__file__).parent, "*.py"
    )


def test_the_package_imports_under_its_folders_name(run, out):
    assert run(NOTE | QUERY).exit_code == 0
    code = "from mine.contracts import CONTRACTS as c; print(c[0].nsid, c[0].model('Output'))"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=out.parent, text=True)
    assert printed == "org.other.getThing None\n"


def test_a_second_run_writes_nothing(run):
    run(NOTE)
    assert run(NOTE).output.startswith("0 files written")


@pytest.mark.parametrize("damage", [None, "", "[]", "{"])
def test_a_run_that_reuses_the_last_one_writes_what_a_first_run_does(run, out, damage):
    run(NOTE | QUERY)
    if damage is not None:
        (out / "__pycache__/atcontract.json").write_text(damage)
    edited = QUERY | {"com.example.note": {"main": an_object(n={"type": "string"})}}
    assert run(edited).output.startswith("1 files written")
    run(edited, out.parent / "fresh" / out.name)
    assert contents(out) == contents(out.parent / "fresh" / out.name)


def test_stale_modules_go_and_other_files_stay(run, out):
    run(NOTE | QUERY)
    (out / "models/org/other/__pycache__").mkdir()
    (out / "models/org/other/__pycache__/get_thing.cpython-311.pyc").touch()
    own = {"notes.txt": "a", "models/own.py": "b", "contracts/org/own.py": "c", "__init__.py": "d"}
    for path, text in own.items():
        (out / path).write_text(text)
    assert run(NOTE).exit_code == 0
    run(NOTE, out.parent / "fresh" / out.name)
    assert contents(out) == contents(out.parent / "fresh" / out.name) | own
    assert not (out / "models/org").exists()


@pytest.mark.parametrize(
    ("field", "cause"), [(ref("#gone"), "dangles"), ({"type": "float"}, "float")]
)
def test_a_bad_lexicon_is_named_and_changes_nothing(run, out, field, cause):
    run(NOTE | QUERY)
    before = contents(out)
    result = run({"com.example.note": {"main": an_object(n=field)}})
    assert result.exit_code == 2
    assert all(part in result.output for part in ("0.json", "defs.main.properties.n", cause))
    assert contents(out) == before


@pytest.mark.parametrize("path", ["models/com/example/note.py", "models/com", "models.py"])
def test_a_file_in_the_way_is_named_and_nothing_is_written(run, out, path):
    (out / path).parent.mkdir(parents=True)
    (out / path).write_text("mine")
    result = run(NOTE | QUERY)
    assert result.exit_code == 2
    assert f"{out / path} is in the way" in result.output
    assert contents(out) == {path: "mine"}


@pytest.mark.parametrize("name", ["my-models", "class", "json"])
def test_a_folder_that_could_not_be_imported_is_refused(run, tmp_path, name):
    result = run(NOTE, tmp_path / name)
    assert (result.exit_code, "--package" in result.output) == (2, True)
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize(
    "change",
    [
        {"maxLength": 5},
        {"format": "did"},
        {"default": "a"},
        {"knownValues": ["a"]},
        {"description": "DEPRECATED: use another."},
    ],
)
def test_a_change_to_a_field_shows_on_its_line_and_the_imports_only(tmp_path, change):
    def lines(field):
        lexicons = {
            "a.b.c": {"main": an_object(a=INTEGER, b={"type": "string"} | field, c=INTEGER)}
        }
        source = render(read_lexicons(write_lexicons(tmp_path, lexicons)), "p")["models/a/b/c.py"]
        return [line for line in source.splitlines() if not line.startswith("from ")]

    changed = [line for line in difflib.ndiff(lines({}), lines(change)) if line[0] in "+-"]
    assert sorted(line[:8] for line in changed) == ["+     b:", "-     b:"]
