"""What a request would do to a repository, if the server carried it out."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from atcontract.client.endpoints import APPLY_WRITES, CREATE_RECORD, DELETE_RECORD, PUT_RECORD
from atcontract.client.exchange import Request

Action = Literal["create", "update", "delete"]
_ACTIONS: dict[str | None, Action] = {
    CREATE_RECORD: "create",
    PUT_RECORD: "update",
    DELETE_RECORD: "delete",
    f"{APPLY_WRITES}#update": "update",
    f"{APPLY_WRITES}#delete": "delete",
}
RECORD_WRITES = frozenset({CREATE_RECORD, PUT_RECORD, DELETE_RECORD, APPLY_WRITES})


@dataclass(frozen=True)
class RecordWrite:
    """One write of a request."""

    action: Action
    collection: str
    # None where the server chooses.
    rkey: str | None


def input_of(request: Request) -> dict[str, Any]:
    """The fields of a JSON body, to be read only. Empty for any other."""
    return _fields(request.body) if request.body and request.body[:1] == b"{" else {}


# Several guards read each request.
@lru_cache(maxsize=8)
def _fields(body: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(body))
    except (ValueError, RecursionError):
        return {}


def record_writes(request: Request) -> list[RecordWrite]:
    """Empty unless the request is a record write that plainly names every collection."""
    if request.nsid not in RECORD_WRITES or request.method != "POST":
        return []
    given, batch = input_of(request), request.nsid == APPLY_WRITES
    try:
        return [
            RecordWrite(
                _ACTIONS.get(str(write.get("$type")) if batch else request.nsid, "create"),
                str(write["collection"]),
                None if write.get("rkey") is None else str(write["rkey"]),
            )
            for write in (given["writes"] if batch else [given])
        ]
    except (LookupError, TypeError, AttributeError):
        return []
