import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from atcontract.codegen.pin import digest
from atcontract.codegen.read.lexicons import PIN_FOLDER, read_lexicons, read_pin
from atcontract.codegen.read.prose import without_prose
from atcontract.lexicons import DEPENDENCIES, MANIFEST, read_manifest
from atcontract.pin import move_pin
from atcontract.protocol.errors import InputError
from atcontract.results.report import Waiver
from atcontract.runner.profile import Profile
from tests.unit.codegen.lexicon_files import STRING, document, edited, obj, ref, save

THING = "com.atproto.test.thing"


@pytest.fixture
def pin(tmp_path):
    return shutil.copytree(PIN_FOLDER, tmp_path / "checkout/lexicons")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_the_pin_has_not_been_edited():
    manifest = json.loads((PIN_FOLDER / MANIFEST).read_bytes())
    assert (manifest["schemas"], manifest["digest"]) == (len(read_pin()), digest(read_pin()))
    assert without_prose(read_pin()) == read_pin()


def test_pinning_the_pin_changes_no_schema_file(pin):
    before = contents(pin / "com")
    assert "no changes" in move_pin(str(PIN_FOLDER), pin)
    assert contents(pin / "com") == before
    assert (pin / DEPENDENCIES).read_bytes() == (PIN_FOLDER / DEPENDENCIES).read_bytes()


def test_a_folder_replaces_the_pin_without_its_prose(pin, tmp_path):
    fields = obj(
        description={**STRING, "description": "A field that shares the keyword's name."},
        old={**STRING, "description": "The old way. DEPRECATED: use description."},
    )
    source = save(tmp_path / "source", document(THING, main=fields), document(main=STRING))
    report = move_pin(str(source), pin)

    assert "  com.atproto.repo.getRecord\n    The query was removed. [schema-removed]" in report
    assert list(contents(pin / "com")) == [Path("atproto/test/thing.json")]
    assert read_lexicons(pin)[THING]["defs"]["main"]["properties"] == {
        "description": STRING,
        "old": {**STRING, "description": "Deprecated."},
    }
    manifest = json.loads((pin / MANIFEST).read_bytes())
    assert manifest == {"source": "folder", "schemas": 1, "digest": digest(read_lexicons(pin))}
    assert read_manifest(pin).label == f"folder {manifest['digest'][:19]}"
    left = json.loads((pin / DEPENDENCIES).read_bytes())  # Those that need no com.atproto schema.
    assert ("app.bsky.richtext.facet" in left, "app.bsky.feed.post" in left) == (True, False)
    assert (pin / "README.md").read_bytes() == (PIN_FOLDER / "README.md").read_bytes()


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([document(THING)], "at least one definition"),
        ([document(main=STRING)], "holds no com.atproto"),
        ([document(THING, main=obj(x=ref("com.atproto.repo.strongRef")))], "dangles"),
        ([document(THING, main=obj(x=ref("com.example.thing"))), document(main=STRING)], "dangles"),
    ],
)
def test_a_bad_source_leaves_the_pin_alone(pin, tmp_path, documents, message):
    before = contents(pin.parent)
    with pytest.raises(InputError, match=message):
        move_pin(str(save(tmp_path / "source", *documents)), pin)
    assert contents(pin.parent) == before


def test_a_failure_while_swapping_puts_the_old_pin_back(pin, tmp_path, monkeypatch):
    def rename(self, target):
        if self.name == "new":
            raise OSError("no space left")
        return self.replace(target)

    before = contents(pin.parent)
    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(InputError, match="no space left"):
        move_pin(str(save(tmp_path / "source", document(THING, main=STRING))), pin)
    assert contents(pin.parent) == before


def test_notes_and_waivers_that_need_attention_are_named(pin, tmp_path):
    gone, reached = "com.atproto.sync.getHead", "com.atproto.server.createInviteCode"
    lexicons = {nsid: each for nsid, each in read_pin().items() if nsid != gone}
    lexicons[reached] = edited(lexicons[reached], ("defs", "main", "errors"), [{"name": "No"}])
    lexicons[THING] = document(THING, main={"type": "procedure"})
    waived = (gone, reached, "com.atproto.repo.getRecord")
    waivers = [Waiver(f"contract.{nsid}", "output", "note", "link") for nsid in waived]
    profile = Profile("lax", serves=frozenset(waived), waivers=waivers)

    source = save(tmp_path / "source", *lexicons.values())
    report = move_pin(str(source), pin, read_pin().keys(), [profile])

    assert report.partition("Needs attention\n")[2].splitlines()[:-2] == [
        f"  {reached} is changed: review its endpoint note.",
        f"  {gone} is gone: remove its endpoint note.",
        f"  {THING} is new: write its endpoint note.",
        f"  {reached} is changed: review the waiver of contract.{reached} (output) in profile lax.",
        f"  {gone} is gone: remove it from `serves` in profile lax.",
        f"  {gone} is gone: remove the waiver of contract.{gone} (output) in profile lax.",
    ]


def test_pinning_repairs_a_damaged_pin(pin):
    (pin / "com/atproto/repo/getRecord.json").write_text("<<<<<<< HEAD")
    assert "the old pin cannot be read" in move_pin(str(PIN_FOLDER), pin)
    assert read_lexicons(pin) == read_pin()


@pytest.mark.parametrize(("version", "message"), [("", "VERSION="), ("0.21", "There is no folder")])
def test_the_command_explains_a_bad_version(version, message):
    command = [sys.executable, "-m", "atcontract.pin", version]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
