"""The checks for `check --lexicons`: someone's own endpoints and record types."""

import atexit
import secrets
import shutil
import sys
import tempfile
from pathlib import Path

from atcontract.codegen.compile.names import module_paths
from atcontract.codegen.compile.variants import derive_contract
from atcontract.codegen.read.grammar import ENDPOINT_TYPES
from atcontract.codegen.read.lexicons import read_lexicons
from atcontract.handwritten.notes import NOTES
from atcontract.own_notes import guessed_note, read_notes
from atcontract.protocol.errors import InputError
from atcontract.runner.check import Suite
from atcontract.runner.contracts.checks import contract_checks
from atcontract.runner.contracts.records import record_check
from atcontract.runner.settings import FilePath


def own_suite(folder: FilePath, notes_file: FilePath | None = None) -> Suite:
    folder = Path(folder).expanduser()
    lexicons = read_lexicons(folder)
    package = f"atcontract_lexicons_{secrets.token_hex(4)}"
    _generate_models(folder, package)
    mains = {nsid: lexicon["defs"].get("main", {}) for nsid, lexicon in lexicons.items()}
    derived = [
        derive_contract(lexicons, nsid, f"{package}.models.{module}")
        for nsid, module in module_paths(lexicons).items()
        if mains[nsid].get("type") in (*ENDPOINT_TYPES, "record")
    ]
    contracts = [contract for contract in derived if contract.type != "record"]
    # The pin's notes know which of its queries have effects.
    notes = {c.nsid: guessed_note(c) for c in contracts if c.type != "procedure"} | NOTES
    if notes_file:
        notes |= read_notes(Path(notes_file).expanduser(), contracts)
    checks = contract_checks(contracts, notes)
    checks += [record_check(c, mains[c.nsid]["key"]) for c in derived if c.type == "record"]
    if not checks:
        raise InputError(f"{folder} defines no endpoint and no record type: nothing to check.")
    return Suite(checks, {contract.nsid: contract.type for contract in contracts})


def _generate_models(folder: Path, package: str) -> None:
    """Generate a package that lasts as long as the process, since its models load lazily."""
    try:
        from atcontract.codegen.compile.generate import generate
    except ModuleNotFoundError as error:
        raise InputError(
            f"--lexicons needs {error.name}. Install atcontract with its `generate` extra."
        ) from None
    out = Path(tempfile.mkdtemp(prefix="atcontract-"))
    atexit.register(shutil.rmtree, out, ignore_errors=True)
    generate(folder, out / package, package)
    sys.path.append(str(out))
