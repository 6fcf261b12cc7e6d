"""What tells one finding of an expectation from another, in the same words on every run."""

import re

from atcontract.client.account import NAMESPACE
from atcontract.client.exchange import Exchange, Request
from atcontract.protocol.text import shorten

PROVOKED_BY = " during "
_INDEX = re.compile(r"(?<=[/\[.])\d+\b")
# Identifiers, addresses, names and numbers differ from run to run.
_VARYING = re.compile(r"\d|did:|://|\..+\.\w|^\w{24}")


def cause_of(reply: Exchange | None, note: str | None, audited_actual: str | None) -> str:
    """An audit sees the answers that all checks get, so it has more to tell apart."""
    parts = [f"{_called(reply.request)} {reply.outcome}"] if reply else []
    if reply and audited_actual is not None and not 0 < reply.status < 500:
        return f"{parts[0]}{PROVOKED_BY}{reply.request.work.name}"
    parts += [_plain_words(text) for text in (note, audited_actual) if text]
    return ": ".join(parts) or "any"


def _called(request: Request) -> str:
    # A run makes up methods of its own, to be proxied.
    made_up = (request.nsid or "").replace("-", ".").startswith(f"{NAMESPACE}.run")
    return "a proxied call" if made_up else request.nsid or request.method


def _plain_words(text: str) -> str:
    # How many items of a list have the same problem is chance.
    problems = dict.fromkeys(_INDEX.sub("#", text[:4000]).split("; "))
    words = "; ".join(problems)[:400].split()
    return shorten(" ".join("#" if _VARYING.search(word) else word for word in words[:16]), 100)
