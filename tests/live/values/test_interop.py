import os
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from atcontract.cli import main
from atcontract.handwritten.checks.interop import vectors
from atcontract.handwritten.checks.interop.screening import is_disputed, naming_nobody
from atcontract.protocol.syntax import FORMATS
from atcontract.settings import Settings

OURS = Path(__file__).with_name("vectors")
REAL = os.environ.get("ATCONTRACT_INTEROP")
needs_real_vectors = pytest.mark.skipif(not REAL, reason="set ATCONTRACT_INTEROP")
ONE_CHECK = {"only": ["interop.syntax.record-key"], "mode": "mutate"}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty user cache. Ask for `rig` first, which needs the real one to start."""
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache" / name)
    return tmp_path / "cache" / "atcontract"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A repository in which the pinned commit is not the latest."""
    folder = shutil.copytree(OURS, tmp_path / "a mirror")

    def git(*arguments):
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", "-C", folder, *author, *arguments], text=True)

    git("init", "--quiet")
    git("add", ".")
    git("commit", "--quiet", "--message=Pinned")
    monkeypatch.setattr(vectors, "COMMIT", git("rev-parse", "HEAD").strip())
    git("rm", "--quiet", "-r", "syntax")
    git("commit", "--quiet", "--message=Later")
    return folder.as_uri()


def fetch(source):
    return CliRunner().invoke(main, ["interop", "fetch", "--from", source])


def test_a_run_skips_until_the_vectors_are_fetched(rig, cache, mirror):
    [before] = rig.run(**ONE_CHECK).results
    assert before.verdict == "skip"
    assert "atcontract interop fetch" in before.reason

    fetched = fetch(mirror)
    assert fetched.exit_code == 0, fetched.output
    assert str(vectors.cached()) in fetched.output
    assert [result.verdict for result in rig.run(**ONE_CHECK).results] == ["pass"]


def test_a_second_fetch_needs_no_source(cache, mirror, tmp_path):
    assert fetch(mirror).exit_code == 0
    assert fetch(str(tmp_path / "gone")).exit_code == 0


def test_a_failed_fetch_says_why_and_leaves_nothing(cache, mirror, tmp_path, monkeypatch):
    missing = fetch(str(tmp_path / "gone"))
    monkeypatch.setattr(vectors, "COMMIT", "1" * 40)
    unpinned = fetch(mirror)
    assert (missing.exit_code, unpinned.exit_code) == (2, 2)
    assert "could not clone" in missing.output
    assert "could not find commit 1111" in unpinned.output
    assert not list(cache.iterdir())


def test_a_wrong_folder_is_refused_before_the_run(tmp_path):
    refused = CliRunner().invoke(main, ["check", "--local", "--interop", str(tmp_path)])
    assert refused.exit_code == 2
    assert "is not a copy of atproto-interop-tests" in refused.output


def test_a_missing_file_is_an_error_and_no_skip(rig, tmp_path):
    (tmp_path / "syntax").mkdir()
    (tmp_path / "data-model").mkdir()
    [result] = rig.run(interop=tmp_path, **ONE_CHECK).results
    assert result.verdict == "error"
    assert "is not a copy of atproto-interop-tests" in result.reason


def test_lines_keep_their_spaces_however_the_file_was_saved(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbf# note\r\n\r\n a\r\nb \r\nb \r\nc")
    assert vectors.read_lines(Settings(local=True, interop=tmp_path), "a.txt") == [" a", "b ", "c"]


@pytest.mark.parametrize(
    ("format", "text", "sent"),
    [
        ("handle", "7.test", "7.test"),
        ("handle", "someone.org", "atcontract-nobody.someone.org"),
        ("handle", "not..valid", "not..valid"),
        ("did", "did:plc:" + "b" * 24, "did:plc:" + "a" * 24),
        ("did", "did:web:someone.org", "did:web:atcontract-nobody.someone.org"),
        ("did", "did:web:example.com", "did:web:example.com"),
        ("at-uri", "at://someone.org//x", "at://atcontract-nobody.someone.org//x"),
    ],
)
def test_no_vector_names_a_stranger(format, text, sent):
    assert naming_nobody(format, text) == sent


@needs_real_vectors
def test_only_the_documented_vectors_are_disputed():
    disputed = {}
    for format in FORMATS.keys() - {"at-identifier"}:
        for kind in ("valid", "invalid"):
            file = f"syntax/{format.replace('-', '')}_syntax_{kind}.txt"
            for text in vectors.read_lines(Settings(local=True, interop=REAL), file):
                if is_disputed(format, naming_nobody(format, text), valid=kind == "valid"):
                    disputed[format, kind] = disputed.get((format, kind), 0) + 1
    assert disputed == {
        ("cid", "valid"): 8,
        ("did", "valid"): 3,
        ("language", "invalid"): 2,
        ("nsid", "valid"): 1,
        ("uri", "invalid"): 1,
    }


@needs_real_vectors
def test_the_reference_against_the_real_vectors(rig):
    report = rig.run(only=["interop."], mode="mutate", interop=REAL)
    outcomes = {(r.id, each.id): each.held for r in report.results for each in r.expectations}
    assert {name: held for name, held in outcomes.items() if not held} == {
        ("interop.data-model", "invalid"): False,
        ("interop.data-model", "ambiguous"): False,
        ("interop.syntax.cid", "invalid"): False,
        ("interop.syntax.uri", "invalid"): False,
    }
