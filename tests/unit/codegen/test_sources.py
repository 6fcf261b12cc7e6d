import json
import shutil

import pytest

from atcontract.codegen.diff import diff_lexicons
from atcontract.codegen.pin import pinned_part
from atcontract.codegen.read.lexicons import PIN_FOLDER, read_dependencies, read_pin
from atcontract.codegen.read.prose import without_prose
from atcontract.codegen.read.sources import _schemas, load_source
from atcontract.lexicons import read_manifest
from atcontract.protocol.errors import InputError
from tests.unit.codegen.lexicon_files import INTEGER, STRING, commit, document, git, save

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")


@pytest.fixture
def repository(tmp_path):
    """A git repository whose one commit holds a lexicon in `my app/lexicons`."""
    save(tmp_path / "my app/lexicons", document(main=STRING))
    save(tmp_path / "unrelated", document("com.example.unrelated", main=STRING))
    return commit(tmp_path)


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
def test_a_git_revision_follows_links_as_its_folder_did(repository, tmp_path_factory):
    def lexicon(folder, name, schema=STRING):
        return save(folder, document(f"net.example.{name}", main=schema))

    folder, outside = repository / "my app/lexicons", tmp_path_factory.mktemp("outside")
    module = commit(lexicon(tmp_path_factory.mktemp("module"), "module"))
    git(repository, "submodule", "add", module, "module")
    lexicon(repository / "vendor", "folder")
    lexicon(repository / "single", "file")
    links = {"net": "../../vendor", "one.json": "../../single/net.example.file.json", "loop": "."}
    links |= {
        "module": "../../module",
        "out": lexicon(outside, "out"),
        "self": "self",
        "no": "none",
    }
    for name, target in links.items():
        (folder / name).symlink_to(target)
    (repository / "alias").symlink_to("my app/lexicons")
    (repository / ".gitattributes").write_text("vendor export-ignore")
    commit(repository)
    assert len(load_source(folder).lexicons) == 5
    assert diff_lexicons(f"HEAD:{repository}/alias", folder).changes == ()

    lexicon(repository / "vendor", "folder", INTEGER)
    lexicon(repository / "module", "module", INTEGER)
    (folder / "one.json").unlink()
    changes = diff_lexicons(f"HEAD:{folder}", folder).changes
    assert [change.rule for change in changes] == ["schema-removed", "type-changed", "type-changed"]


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
    others = {n: d for n, d in source.lexicons.items() if n.startswith(("app.", "chat.", "tools."))}
    assert read_dependencies() == without_prose(others)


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


def test_the_packages_strings_are_read_with_their_escapes():
    fields = r"""a: 'it\'s "so"\n', b: "\"\\", c: '\x41\u00e9\\x',"""
    (file,) = _schemas(f"exports.schemaDict = {{\n  Name: {{ {fields} }},\n}};", "test")
    assert json.loads(file.content) == {"a": 'it\'s "so"\n', "b": '"\\', "c": "Aé\\x"}
