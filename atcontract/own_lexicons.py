"""The checks for `check --lexicons`: someone's own endpoints and record types."""

import atexit
import secrets
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from atcontract.codegen.compile.generate import generate
from atcontract.codegen.compile.names import module_paths
from atcontract.codegen.compile.variants import derive_contract
from atcontract.codegen.read.grammar import ENDPOINT_TYPES
from atcontract.codegen.read.lexicons import MAKERS_NAMESPACES, read_folders, require_valid
from atcontract.handwritten.notes import NOTES
from atcontract.own_notes import read_notes
from atcontract.protocol.errors import InputError
from atcontract.runner.check import Suite
from atcontract.runner.contracts.checks import contract_checks, guessed_note
from atcontract.runner.contracts.records import record_check
from atcontract.settings import FilePath


def own_suite(
    folders: Sequence[FilePath], notes_file: FilePath | None, exclude: Sequence[str]
) -> Suite:
    paths = [Path(folder) for folder in folders]
    found = require_valid(read_folders(paths, exclude))
    lexicons, package = found.lexicons, f"atcontract_lexicons_{secrets.token_hex(4)}"
    _generate_models(paths, exclude, package)
    mains = {nsid: lexicon["defs"].get("main", {}) for nsid, lexicon in lexicons.items()}
    # What `atcontract resolve` fetched is a dependency, and not for checking.
    derived = [
        derive_contract(lexicons, nsid, f"{package}.models.{module}")
        for nsid, module in module_paths(lexicons).items()
        if mains[nsid].get("type") in (*ENDPOINT_TYPES, "record") and nsid not in found.locked
    ]
    contracts = [contract for contract in derived if contract.type != "record"]
    # The pin's notes know which of its queries have effects.
    notes = {c.nsid: guessed_note(c) for c in contracts if c.type != "procedure"} | NOTES
    if notes_file:
        notes |= read_notes(Path(notes_file), contracts)
    for nsid in _own({contract.nsid for contract in contracts}) & notes.keys():
        notes[nsid] = replace(notes[nsid], must_be_served=True)
    checks = contract_checks(contracts, notes)
    checks += [record_check(c, mains[c.nsid]["key"]) for c in derived if c.type == "record"]
    if not checks:
        raise InputError(f"{found.label} defines no endpoint and no record type: nothing to check.")
    return Suite(checks, {contract.nsid: contract.type for contract in contracts})


def _own(endpoints: set[str]) -> set[str]:
    """Copies of the makers' lexicons beside others are dependencies, which need not be served."""
    others = {nsid for nsid in endpoints if not nsid.startswith(MAKERS_NAMESPACES)}
    return others or endpoints - NOTES.keys()


def _generate_models(folders: list[Path], exclude: Sequence[str], package: str) -> None:
    """Generate a package that lasts as long as the process, since its models load lazily."""
    out = Path(tempfile.mkdtemp(prefix="atcontract-"))
    atexit.register(shutil.rmtree, out, ignore_errors=True)
    generate(folders, out / package, package, exclude)
    sys.path.append(str(out))
