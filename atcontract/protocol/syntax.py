"""The syntax of Lexicon's string formats.

Where the specification and its interop vectors disagree, both readings pass. Every pattern is
unambiguous or runs behind a length limit, so no input is slow.
"""

import re
from calendar import monthrange
from collections.abc import Callable
from functools import lru_cache

MAX_NSID_LENGTH = 317

_LABEL = r"[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?"
_TOP_LABEL = rf"(?![0-9]){_LABEL}"

_DID = re.compile(r"did:[a-z]+:[a-zA-Z0-9._:%-]*[a-zA-Z0-9._-]")
# Not `(?:…)++`, which matches wrongly before Python 3.11.5. Debian 12 has 3.11.2.
_LABELS = rf"(?>(?:{_LABEL}\.)+)"
_HANDLE = re.compile(rf"{_LABELS}{_TOP_LABEL}")
_NSID = re.compile(rf"{_TOP_LABEL}\.{_LABELS}[a-zA-Z][a-zA-Z0-9]{{0,62}}")
_TID = re.compile(r"[2-7a-j][2-7a-z]{12}")
_RECORD_KEY = re.compile(r"[a-zA-Z0-9._:~-]{1,512}")
_URI = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:[^\s\x00-\x1f\x7f]+")
_DATETIME = re.compile(
    r"(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
    r"T((?:[01]\d|2[0-3]):[0-5]\d):[0-5]\d(?:\.\d+)?"
    r"(?:Z|(?!-00:00)([+-])((?:[01]\d|2[0-3]):[0-5]\d))",
    re.ASCII,
)
_MULTIBASE = re.compile(
    r"b[a-z2-7]+|B[A-Z2-7]+|z[1-9A-HJ-NP-Za-km-z]+|f[0-9a-f]+|F[0-9A-F]+|k[0-9a-z]+|K[0-9A-Z]+"
    r"|[mM][a-zA-Z0-9+/]+=*|[uU][a-zA-Z0-9_-]+=*|7[0-7]+|9[0-9]+"
)
# RFC 5646 section 2.1, less the four-letter languages that it only reserves.
_LANGUAGE = re.compile(
    r"""
    (?:[a-z]{2,3}(?:-[a-z]{3}){0,3}|[a-z]{5,8})    # language
    (?:-[a-z]{4})?                                 # script
    (?:-(?:[a-z]{2}|[0-9]{3}))?                    # region
    (?:-(?:[a-z0-9]{5,8}|[0-9][a-z0-9]{3}))*       # variants
    (?:-[a-wyz0-9](?:-[a-z0-9]{2,8})+)*            # extensions
    (?:-x(?:-[a-z0-9]{1,8})+)?                     # private use
    |x(?:-[a-z0-9]{1,8})+
    |en-gb-oed|sgn-(?:be-fr|be-nl|ch-de)           # irregular, grandfathered
    |i-(?:ami|bnn|default|enochian|hak|klingon|lux|mingo|navajo|pwn|tao|tay|tsu)
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)


def is_did(text: str) -> bool:
    return len(text) <= 2048 and _DID.fullmatch(text) is not None


def is_handle(text: str) -> bool:
    return len(text) <= 253 and _HANDLE.fullmatch(text) is not None


def is_at_identifier(text: str) -> bool:
    return is_did(text) or is_handle(text)


def is_nsid(text: str) -> bool:
    """The authority's own cap of 253 characters is left out: a valid vector exceeds it."""
    return len(text) <= MAX_NSID_LENGTH and _NSID.fullmatch(text) is not None


@lru_cache
def is_collection(text: str) -> bool:
    """A normalized NSID, as in a repository path: only its last segment may have capitals."""
    authority = text.rpartition(".")[0]
    return is_nsid(text) and authority == authority.lower()


def is_tid(text: str) -> bool:
    return _TID.fullmatch(text) is not None


def is_record_key(text: str) -> bool:
    return text not in (".", "..") and _RECORD_KEY.fullmatch(text) is not None


def is_at_uri(text: str) -> bool:
    """The restricted form that Lexicon uses: no query, fragment or trailing slash."""
    if not text.startswith("at://"):
        return False
    parts = text.removeprefix("at://").split("/", 2)
    rules = (is_at_identifier, is_nsid, is_record_key)
    return all(holds(part) for holds, part in zip(rules, parts, strict=False))


def is_datetime(text: str) -> bool:
    """A real moment, no earlier than year zero (which Python's `datetime` cannot hold)."""
    match = _DATETIME.fullmatch(text)
    if match is None:
        return False
    year, month, day = int(match[1]), int(match[2]), int(match[3])
    clock, sign, offset = match[4], match[5], match[6]
    if (year, month, day) == (0, 1, 1) and sign == "+" and offset > clock:
        return False
    return day <= monthrange(year, month)[1]


def is_cid(text: str) -> bool:
    """Multibase text of a CID's size. The vectors pass CIDs that the data model does not bless."""
    return 8 <= len(text) <= 256 and _MULTIBASE.fullmatch(text) is not None


def is_uri(text: str) -> bool:
    """A scheme and a body without spaces. Each scheme's own rules are not checked."""
    return len(text) <= 8192 and _URI.fullmatch(text) is not None


def is_language(text: str) -> bool:
    """A well-formed BCP 47 tag. A language code on its own must be lower case."""
    return ("-" in text or text.islower()) and _LANGUAGE.fullmatch(text) is not None


FORMATS: dict[str, Callable[[str], bool]] = {
    "at-identifier": is_at_identifier,
    "at-uri": is_at_uri,
    "cid": is_cid,
    "datetime": is_datetime,
    "did": is_did,
    "handle": is_handle,
    "language": is_language,
    "nsid": is_nsid,
    "record-key": is_record_key,
    "tid": is_tid,
    "uri": is_uri,
}
