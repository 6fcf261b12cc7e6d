"""The pinned lexicons."""

import json
from dataclasses import dataclass
from pathlib import Path

PIN_FOLDER = Path(__file__).resolve().parent  # In a checkout, it is imported through a link.
MANIFEST = "manifest.json"
DEPENDENCIES = "dependencies.json"


@dataclass(frozen=True, kw_only=True)
class PinManifest:
    """Where the pin came from. A folder has no version, so only its digest identifies it."""

    source: str
    version: str | None = None
    integrity: str | None = None
    schemas: int
    digest: str

    @property
    def label(self) -> str:
        return f"{self.source} {self.version or self.digest[:19]}"


def read_manifest(folder: Path = PIN_FOLDER) -> PinManifest:
    return PinManifest(**json.loads((folder / MANIFEST).read_bytes()))
