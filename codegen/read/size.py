"""How large a definition grows when the refs that it requires are written out.

Contracts hold sample values, so a short lexicon whose refs double at each level would fill memory.
"""

from collections.abc import Callable

from atcontract.codegen.read.document import MAX_DEPTH, Node, refs_of

MAX_PARTS = 20_000
TOO_LARGE = (
    f"with the refs that it requires written out, it has over {MAX_PARTS:,} parts or "
    f"{MAX_DEPTH} levels, which is the limit"
)


class RequiredSize:
    """Counts parts. `find` gives the definition that a ref names, if it is known."""

    def __init__(self, find: Callable[[str], Node | None]) -> None:
        self._find = find
        self._known: dict[str, int] = {}

    def of(self, schema: Node, depth: int = 0) -> int:
        if depth > MAX_DEPTH:
            return MAX_PARTS + 1
        match schema["type"]:
            case "ref" | "union":
                return sum(self._of_ref(ref, depth) for ref in refs_of(schema))
            case "object" | "params":
                fields = map(schema["properties"].get, schema.get("required", ()))
                return 1 + sum(self.of(field, depth + 1) for field in fields if field)
            case "array" if count := schema.get("minLength"):
                return 1 + int(count) * self.of(schema["items"], depth + 1)
        return 1

    def _of_ref(self, ref: str, depth: int) -> int:
        if ref not in self._known:
            self._known[ref] = 1  # A cycle adds nothing.
            if target := self._find(ref):
                size = self.of(target.get("record", target), depth)
                self._known[ref] = min(size, MAX_PARTS + 1)
        return self._known[ref]
