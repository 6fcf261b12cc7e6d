import shutil
import subprocess

import pytest

from atcontract.codegen.diff import diff_lexicons
from atcontract.codegen.pin import pinned_part
from atcontract.codegen.read.lexicons import PIN_FOLDER, read_pin
from atcontract.codegen.read.sources import load_source
from atcontract.lexicons import read_manifest
from atcontract.protocol.errors import InputError
from tests.unit.codegen.lexicon_files import INTEGER, STRING, document, save

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")


@pytest.fixture
def repository(tmp_path):
    """A git repository whose one commit holds a lexicon in `my app/lexicons`."""
    save(tmp_path / "my app/lexicons", document(main=STRING))
    save(tmp_path / "unrelated", document("com.example.unrelated", main=STRING))
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Add lexicons"]):
        subprocess.run([*git, *command], cwd=tmp_path, check=True, capture_output=True)
    return tmp_path


@needs_git
def test_a_git_revision_against_the_work_tree(repository, monkeypatch):
    monkeypatch.chdir(repository / "my app")
    save(repository / "my app/lexicons", document(main=INTEGER))
    changes = diff_lexicons("HEAD:lexicons", "lexicons/").changes
    assert [change.rule for change in changes] == ["type-changed"]


@needs_git
def test_a_git_revision_of_a_folder_that_is_gone(repository):
    shutil.rmtree(repository / "my app")
    assert list(load_source(f"HEAD:{repository}/my app/lexicons").lexicons) == ["com.example.thing"]


@needs_git
def test_an_unknown_revision_is_named(repository):
    with pytest.raises(InputError, match=r"git could not read .* at revision v9"):
        load_source(f"v9:{repository}")


@pytest.mark.parametrize("name", ["", "--output=x:lexicons", "lexicon", "@atproto/api@../x"])
def test_nothing_else_reaches_git_or_npm(name):
    with pytest.raises(InputError, match="There is no folder"):
        load_source(name)


def test_a_missing_tool_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"npm is needed to fetch @atproto/api@0\.21\.0"):
        load_source("0.21.0")


@needs_npm
def test_the_pin_is_what_its_manifest_says():
    manifest = read_manifest()
    if not manifest.version:
        pytest.skip("the pin came from a folder")
    source = load_source(manifest.version)
    assert source.integrity == manifest.integrity
    assert pinned_part(source).lexicons == read_pin()
    assert {"app.bsky.feed.post", "tools.ozone.moderation.defs"} <= source.lexicons.keys()


@needs_npm
def test_two_real_releases():
    changelog = diff_lexicons("0.12.0", "@atproto/api@0.21.0", only=("com.atproto.sync.",))
    found = {(each.rule, each.lexicon.rpartition(".")[2], each.path) for each in changelog.changes}
    assert found >= {
        ("union-variant-removed", "subscribeRepos", "message"),
        ("optional-field-added", "subscribeRepos", "#commit.prevData"),
        ("deprecated", "subscribeRepos", "#commit.tooBig"),
        ("schema-added", "getRepoStatus", ""),
    }


@needs_npm
def test_a_release_is_cut_down_to_the_namespaces_of_a_folder():
    changes = diff_lexicons("0.12.0", PIN_FOLDER).changes
    assert {change.lexicon.rsplit(".", 2)[0] for change in changes} == {"com.atproto"}
