"""Assembles the check list, for every entry point."""

import pkgutil
import runpy
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module

from atcontract.generated.contracts import CONTRACTS
from atcontract.handwritten import checks as areas
from atcontract.handwritten.notes import NOTES
from atcontract.protocol.errors import InputError
from atcontract.runner.check import Check, Suite
from atcontract.runner.contracts.checks import contract_checks
from atcontract.runner.settings import FilePath


def assemble(
    check_files: Sequence[FilePath] = (),
    lexicons: FilePath | None = None,
    notes: FilePath | None = None,
) -> Suite:
    """The checks in report order: by tier, then by id. `lexicons` replaces the built-in ones."""
    if lexicons:
        from atcontract.own_lexicons import own_suite

        base = own_suite(lexicons, notes)
    else:
        base = Suite(_built_in(), {contract.nsid: contract.type for contract in CONTRACTS})
    checks = [*base.checks, *(check for file in check_files for check in _from_file(file))]
    checks = list(dict.fromkeys(checks))
    if repeated := [id for id, times in Counter(c.id for c in checks).items() if times > 1]:
        raise InputError(f"two checks have the id {repeated[0]}; rename yours")
    return Suite(sorted(checks, key=lambda check: (check.tier, check.id)), base.endpoints)


@cache
def _built_in() -> list[Check]:
    modules = pkgutil.walk_packages(areas.__path__, f"{areas.__name__}.")
    # Private modules hold heavy machinery, which checks import only when they run.
    public = [import_module(module.name) for module in modules if "._" not in module.name]
    written = [check for module in public for check in _declared(vars(module))]
    return [*written, *contract_checks(CONTRACTS, NOTES)]


def _from_file(file: FilePath) -> list[Check]:
    try:
        checks = list(_declared(runpy.run_path(str(file))))
    except Exception as problem:
        raise InputError(f"cannot load checks from {file}: {problem!r}") from None
    if not checks:
        raise InputError(f"{file} declares no check; decorate a function with @check")
    return checks


def _declared(namespace: Mapping[str, object]) -> Iterator[Check]:
    """A module's checks: its globals, and those in a list called CHECKS."""
    listed = namespace.get("CHECKS")
    values = [*namespace.values(), *(listed if isinstance(listed, Iterable) else ())]
    return (value for value in values if isinstance(value, Check))
