"""Which endpoints and records use a definition, and which way its data travels."""

from collections import defaultdict
from functools import cache
from typing import Literal, NamedTuple

from atcontract.codegen.read.grammar import ENDPOINT_TYPES
from atcontract.codegen.read.lexicons import Lexicons, refs_in, resolve

Party = Literal["clients", "servers"]

_SENDERS: dict[str | None, Party] = {
    "parameters": "clients",
    "input": "clients",
    "output": "servers",
    "message": "servers",
}


class Use(NamedTuple):
    """An endpoint or record that carries a definition. Either party may send a record."""

    nsid: str
    is_endpoint: bool
    sender: Party | None


class UseIndex:
    """Finds the endpoints and records that refer to a definition, at any distance."""

    def __init__(self, lexicons: Lexicons) -> None:
        self._lexicons = lexicons
        self._users: dict[str, set[tuple[str, str | None]]] = defaultdict(set)
        self._trace = cache(self._uses_of)
        for nsid, document in lexicons.items():
            for name, definition in document["defs"].items():
                is_endpoint = definition["type"] in ENDPOINT_TYPES
                for section in _SENDERS if is_endpoint else (None,):
                    for ref in refs_in(definition.get(section, {}) if section else definition):
                        self._users[ref].add((f"{nsid}#{name}", section))

    def uses(self, nsid: str, name: str | None, section: str | None) -> set[Use]:
        """All that reaches one definition, or with no `name` any definition of the lexicon."""
        names = self._lexicons[nsid]["defs"] if nsid in self._lexicons else ()
        if name is not None:
            names = (name,) if name in names else ()
        return {use for each in names for use in self._trace((f"{nsid}#{each}", section))}

    def _uses_of(self, start: tuple[str, str | None]) -> set[Use]:
        seen, pending, uses = {start}, [start], set()
        for ref, section in pending:
            kind = resolve(self._lexicons, ref)["type"]
            if kind in ENDPOINT_TYPES or kind == "record":
                uses.add(Use(ref.partition("#")[0], kind != "record", _SENDERS.get(section)))
            pending += self._users[ref] - seen
            seen |= self._users[ref]
        return uses
