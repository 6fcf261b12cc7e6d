"""How a fault is declared, and where the declared ones are found."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from importlib import import_module

from tests.rig.call import full_nsid


def _as_tuple(value):
    return (value,) if isinstance(value, str) else tuple(value)


def _pattern(place):
    if place == "plc":
        return "plc/*"
    return place if place.startswith("/") else f"/xrpc/{full_nsid(place)}"


@dataclass(eq=False)
class Fault:
    name: str
    trips: dict[str, tuple[str, ...]]
    """Expectation ids by check id."""
    repairs: bool = False
    bugs: tuple[str, ...] = ()
    mode: str | None = None
    options: Mapping | Callable = field(default_factory=dict)
    stack: Mapping = field(default_factory=dict)
    needs_silence: bool = False
    handlers: list = field(default_factory=list)

    def also(self, on="/*"):
        """Add a handler for other requests. It shares `call.state` with the first."""

        def add(handler):
            self.handlers += [(_pattern(place), handler) for place in _as_tuple(on)]
            return self

        return add

    def handler_for(self, path):
        return next((each for pattern, each in self.handlers if fnmatchcase(path, pattern)), None)


def fault(trips, *, on="/*", bug=(), **details):
    """Declare a misbehaviour, and the expectations that must notice it.

    trips: `{check id: expectation id, or several}`.
    on: NSIDs, paths or globs of either; or "plc" for the run's requests to the directory.
    bug: the field bugs that it re-enacts.
    mode: a wider mode than its checks declare.
    options: more options for the run, or a function from the rig to them.
    stack: arguments for a `LocalStack` of its own.
    needs_silence: it never happens on a busy firehose.
    """

    def declare(handler):
        name = f"{handler.__module__.rpartition('.')[2]}-{handler.__name__}"
        expectations = {check: _as_tuple(ids) for check, ids in trips.items()}
        return Fault(name, expectations, bugs=_as_tuple(bug), **details).also(on)(handler)

    return declare


def repair(mends, **details):
    """The converse of a fault: expectations that the reference breaks hold under it."""
    return fault(mends, repairs=True, **details)


def declared_faults():
    """Every fault that a module of tests/faults holds, by name or in a list."""
    found = {}
    for module in pkgutil.iter_modules(import_module("tests.faults").__path__, "tests.faults."):
        if ".test_" in module.name:
            continue
        for value in vars(import_module(module.name)).values():
            for each in value if isinstance(value, list) else [value]:
                if isinstance(each, Fault):
                    found[each] = None
    return list(found)
