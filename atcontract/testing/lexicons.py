"""Reading an app's lexicons, for the local server to publish."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from atcontract.codegen.read.lexicons import read_folders
from atcontract.protocol.errors import InputError


def read_documents(folders: Sequence[Path]) -> list[Any]:
    """The folders' lexicons as they are written. Their refs need not resolve."""
    if not folders:
        return []
    found = read_folders(folders)
    if found.faults:
        raise InputError("\n".join(["cannot publish the lexicons:", *map(str, found.faults)]))
    if not found.lexicons:
        raise InputError(f"{found.label} holds no lexicon to publish")
    return [json.loads(found.files[nsid].content) for nsid in found.lexicons]
