import importlib
import itertools
import json
import os
import sys
from pathlib import Path

import pytest

from atcontract.codegen.compile.generate import generate

_packages = (f"compiled{number}" for number in itertools.count())


def write_lexicons(folder, definitions_by_nsid):
    folder.mkdir(exist_ok=True)
    for index, (nsid, definitions) in enumerate(definitions_by_nsid.items()):
        document = {"lexicon": 1, "id": nsid, "defs": definitions}
        (folder / f"{index}.json").write_text(json.dumps(document))
    return folder


def an_object(**properties):
    return {"type": "object", "properties": properties}


def ref(target):
    return {"type": "ref", "ref": target}


@pytest.fixture
def interop():
    if "ATCONTRACT_INTEROP" not in os.environ:
        pytest.skip("set ATCONTRACT_INTEROP to the interop vectors")
    return Path(os.environ["ATCONTRACT_INTEROP"])


@pytest.fixture
def compile_lexicons(tmp_path, monkeypatch):
    """Generate a package in `tmp_path`, and return a function that imports its model modules."""
    package = next(_packages)
    monkeypatch.syspath_prepend(tmp_path)

    def compile_(definitions_by_nsid):
        generate(write_lexicons(tmp_path / "lexicons", definitions_by_nsid), tmp_path / package)
        forget()
        return lambda module: importlib.import_module(f"{package}.models.{module}")

    def forget():
        importlib.invalidate_caches()
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]

    yield compile_
    forget()
