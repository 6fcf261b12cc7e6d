import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from atcontract.local import provision
from atcontract.local.stack import NODE_FILES
from atcontract.protocol.errors import InputError


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(provision, "cache", lambda: tmp_path)


def test_an_interrupted_install_starts_afresh():
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        provision.installed("thing", "a thing", interrupted)
    folder = provision.installed("thing", "a thing", lambda folder: (folder / "whole").touch())
    assert [file.name for file in folder.glob("[a-z]*")] == ["whole"]


def test_concurrent_starts_install_once():
    together, installs = threading.Barrier(4), []

    def start(_):
        together.wait()
        provision.installed("thing", "a thing", installs.append)
        return len(installs)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(start, range(4))) == [1, 1, 1, 1]


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(InputError, match="`local` extra"):
        provision.node()


@pytest.mark.parametrize("folder", [NODE_FILES, Path(__file__).parents[2] / "rig" / "old_pds"])
def test_lockfiles_hold_hashes_and_no_addresses(folder):
    packages = json.loads((folder / "package-lock.json").read_text())["packages"]
    del packages[""]
    assert all("integrity" in each and "resolved" not in each for each in packages.values())
