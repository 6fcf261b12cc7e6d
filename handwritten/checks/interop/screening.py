"""Which vectors may be held against a server, and how they are kept from naming a stranger.

docs/interop.md explains each dispute.
"""

import re

from atcontract.protocol.syntax import FORMATS, is_handle

_NOBODYS_DOMAIN = re.compile(
    r"(?:.*\.)?(?:example\.(?:com|net|org)|test|example|invalid|local|localhost)", re.IGNORECASE
)
# CIDv1 in base32, of DAG-CBOR or raw bytes, with SHA-256.
_BLESSED_CID = re.compile(r"baf[yk]rei[a-h][a-z2-7]{51}")
_PLC = re.compile(r"did:plc:[a-z2-7]{24}")
_AT_AUTHORITY = re.compile(r"(?<=at://)[^/#? ]+")


def is_disputed(format: str, text: str, *, valid: bool) -> bool:
    """Whether the specification can be read against what the vector says."""
    if FORMATS[format](text) != valid:
        return True
    if valid and format == "nsid":
        return len(text.rpartition(".")[0]) > 253
    if valid and format == "did":
        return "%" in text
    if valid and format == "cid":
        return not _BLESSED_CID.fullmatch(text)
    if not valid and format == "language":
        return re.fullmatch(r"[a-zA-Z]{2,8}", text) is not None
    if not valid and format == "uri":
        return re.fullmatch(r"[a-z]+:", text) is not None
    return False


def naming_nobody(format: str, text: str) -> str:
    """The vector, with any identifier that a real account could have changed to one none has."""
    if format in ("at-uri", "uri"):
        return _AT_AUTHORITY.sub(lambda match: _nobodys(match[0]), text)
    return _nobodys(text) if format in ("did", "handle") else text


def _nobodys(identifier: str) -> str:
    if _PLC.fullmatch(identifier):
        return "did:plc:" + "a" * 24
    prefix = "did:web:" if identifier.startswith("did:web:") else ""
    host = identifier.removeprefix(prefix)
    if not is_handle(host) or _NOBODYS_DOMAIN.fullmatch(host):
        return identifier
    return f"{prefix}atcontract-nobody.{host}"
