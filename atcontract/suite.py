"""Assembles the check list, for every entry point."""

import pkgutil
import runpy
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module

from atcontract.handwritten import checks as areas
from atcontract.handwritten.contracts import ENDPOINTS, pin_checks
from atcontract.protocol.errors import InputError
from atcontract.runner.check import Check, Suite
from atcontract.selection import prefixes_of
from atcontract.settings import FilePath

# The areas that declare checks under each first word of an id, where that is not the area's name.
_AREAS_OF = {
    "account": ["lifecycle"],
    "blob": ["blobs"],
    "contract": [],
    "data": ["values"],
    "identity": ["identity", "lifecycle"],
    "lexicon": ["values"],
    "migration": ["lifecycle"],
    "oauth": ["oauth", "deployment", "discovery"],
    "proxy": ["auth"],
    "reference": ["comparison"],
    "repo": ["repository"],
    "syntax": ["values"],
    "xrpc": ["deployment", "discovery"],
}


def assemble(
    check_files: Sequence[FilePath] = (),
    lexicons: Sequence[FilePath] = (),
    notes: FilePath | None = None,
    exclude: Sequence[str] = (),
    only: Sequence[str] = (),
) -> Suite:
    """The checks in report order: by tier, then by id. `lexicons` replaces the built-in ones.

    Given the selectors of `--only`, it may leave out built-in checks that none of them matches.
    """
    if lexicons:
        # The lexicon compiler is slow to import, and needs an extra.
        from atcontract.own_lexicons import own_suite

        base = own_suite(lexicons, notes, exclude)
    else:
        base = Suite(_some_built_in(prefixes_of(only)) or _all_built_in(), ENDPOINTS)
    checks = [*base.checks, *(check for file in check_files for check in _from_file(file))]
    checks = list(dict.fromkeys(checks))
    if repeated := [id for id, times in Counter(c.id for c in checks).items() if times > 1]:
        raise InputError(f"two checks have the id {repeated[0]}; rename yours")
    return Suite(sorted(checks, key=lambda check: (check.tier, check.id)), base.endpoints)


def _all_built_in() -> list[Check]:
    return [*(check for area in _area_names() for check in _checks_of(area)), *pin_checks()]


def _some_built_in(prefixes: Sequence[str]) -> list[Check]:
    """The areas and contracts that these name, or nothing unless each of them names a check."""
    table = {name: [name] for name in _area_names()} | _AREAS_OF
    words = [
        word for word in table if any(f"{word}.".startswith(p[: len(word) + 1]) for p in prefixes)
    ]
    names = dict.fromkeys(name for word in words for name in table[word])
    checks = [*(check for name in names for check in _checks_of(name)), *pin_checks(prefixes)]
    found = all(any(check.id.startswith(prefix) for check in checks) for prefix in prefixes)
    return checks if found else []


def _area_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(areas.__path__)]


@cache
def _checks_of(name: str) -> list[Check]:
    area = import_module(f"{areas.__name__}.{name}")
    modules = pkgutil.walk_packages(getattr(area, "__path__", []), f"{area.__name__}.")
    # Private modules hold heavy machinery, which checks import only when they run.
    public = [import_module(module.name) for module in modules if "._" not in module.name]
    return [check for module in (area, *public) for check in _declared(vars(module))]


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
