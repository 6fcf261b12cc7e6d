"""Parts of request bodies that many callers build."""

from collections.abc import Mapping
from typing import Any

from atcontract.client.endpoints import APPLY_WRITES

CAR_TYPE = "application/vnd.ipld.car"
# No server sniffs or parses this type.
OPAQUE = "application/octet-stream"
STRONG_REF = "com.atproto.repo.strongRef"
BLOB_REF = "com.atproto.admin.defs#repoBlobRef"


def batch_write(
    action: str, collection: str, rkey: str | None = None, value: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """One of the writes of applyWrites. None leaves a field out."""
    fields = {"collection": collection, "rkey": rkey, "value": value}
    given = {name: each for name, each in fields.items() if each is not None}
    return {"$type": f"{APPLY_WRITES}#{action}", **given}


def repo_ref(did: str) -> dict[str, str]:
    """An account as the subject of a report or a takedown."""
    return {"$type": "com.atproto.admin.defs#repoRef", "did": did}


def strong_ref(uri: str, cid: str) -> dict[str, str]:
    return {"$type": STRONG_REF, "uri": uri, "cid": cid}


def takedown_status(subject: Mapping[str, Any], applied: bool) -> dict[str, Any]:
    """The input of updateSubjectStatus."""
    return {"subject": subject, "takedown": {"applied": applied}}
