"""Running the model generator and the formatter, which take nearly all of `generate`'s time."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from atcontract.protocol import fields

_CALLS_PER_PROCESS = 25  # Fewer do not repay the start of a process.


class Renderer:
    """Reuses the results that the last run left in `memo`, and shares the rest among processes."""

    def __init__(self, memo: Path | None = None, processes: int = 1) -> None:
        self._memo, self._processes = memo, processes
        self._earlier: dict[str, str] = {}
        self._results: dict[str, str] = {}
        if memo:
            with suppress(OSError, ValidationError):
                self._earlier = TypeAdapter(dict[str, str]).validate_json(memo.read_bytes())

    def map(self, function: Callable[..., str], calls: Sequence[tuple[Any, ...]]) -> list[str]:
        """`function` must depend on its arguments alone, and they must be JSON."""
        described = (json.dumps([_tools(), function.__name__, call]) for call in calls)
        keys = [sha256(text.encode()).hexdigest() for text in described]
        todo = {
            key: call for key, call in zip(keys, calls, strict=True) if key not in self._earlier
        }
        columns = list(zip(*todo.values(), strict=True))
        if (processes := min(self._processes, len(todo) // _CALLS_PER_PROCESS)) > 1:
            with ProcessPoolExecutor(processes) as pool:
                results = list(pool.map(function, *columns, chunksize=8))
        else:
            results = [function(*call) for call in todo.values()]
        known = self._earlier | dict(zip(todo, results, strict=True))
        self._results |= {key: known[key] for key in keys}
        return [known[key] for key in keys]

    def save(self) -> None:
        if self._memo and self._results != self._earlier:
            with suppress(OSError):  # The next run is only slower.
                self._memo.parent.mkdir(exist_ok=True)
                self._memo.write_text(json.dumps(self._results))


@cache
def _tools() -> str:
    """A digest of everything else that a result depends on."""
    here = Path(__file__).parent
    code = [*sorted(here.glob("*.py")), *sorted(here.rglob("*.jinja2")), Path(fields.__file__)]
    versions = [
        version(name).encode() for name in ("datamodel-code-generator", "black", "pydantic")
    ]
    return sha256(b"\0".join([*versions, *(path.read_bytes() for path in code)])).hexdigest()
