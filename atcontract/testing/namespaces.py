"""Where a test may write, and what is emptied around it."""

import re
from collections.abc import Sequence

from atcontract.protocol.errors import InputError
from atcontract.protocol.syntax import is_nsid
from atcontract.testing.records import InvalidRecord


def read_namespaces(typed: str | Sequence[str], *, required: bool) -> tuple[str, ...]:
    """From a list, or from text with spaces or commas between them."""
    words = re.findall(r"[^\s,\"'\[\]]+", typed if isinstance(typed, str) else " ".join(typed))
    if required and not words:
        raise InputError(
            "name the app's namespace in pytest's configuration, as in "
            'atcontract_namespace = "com.example.myapp". It is emptied around each test'
        )
    names = tuple(word.removesuffix("*").removesuffix(".") for word in words)
    for word, name in zip(words, names, strict=True):
        if not is_nsid(f"{name}.name"):
            raise InputError(
                f"atcontract_namespace has {word!r}. Give the app's reversed domain, with at least "
                "two segments, such as com.example.myapp"
            )
    return names


class Namespaces:
    """The app's NSID prefixes. On a throwaway server a test may write outside them too."""

    def __init__(self, names: Sequence[str], *, throwaway: bool) -> None:
        self.names = tuple(names)
        self._throwaway = throwaway
        self._written_outside: set[str] = set()

    def __contains__(self, nsid: str) -> bool:
        return any(nsid.startswith(f"{name}.") for name in self.names)

    def admit(self, collection: str) -> None:
        """Call this before writing to a collection."""
        __tracebackhide__ = True
        if collection in self:
            return
        if not self._throwaway:
            listed = ", ".join(self.names)
            raise InvalidRecord(f"{collection} is outside atcontract_namespace, {listed}")
        self._written_outside.add(collection)

    @property
    def emptied(self) -> list[str]:
        """The prefixes of the collections to empty. With no namespace, that is all of them."""
        if not self.names:
            return [""]
        return [*(f"{name}." for name in self.names), *sorted(self._written_outside)]
