"""Whether a key made a signature, and in which form."""

from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import Literal

from atcontract.protocol.commit import Commit
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.keys import PublicKey
from atcontract.runner.dsl import must

Form = Literal["low-S", "high-S", None]
# A signer that does not normalise gets each signature right by a toss of a coin.
LOW_S = must(
    "low-s",
    "A commit's signature is in low-S form.",
    cites="CRYPTO-01",
    kind="high-S signature",
    intermittent=True,
)


def form_of(verify: Callable[[], object]) -> Form:
    """None if the signature that `verify` looks at is not the key's at all."""
    try:
        verify()
    except ProtocolError as problem:
        return "high-S" if problem.rule == "CRYPTO-01" else None
    return "low-S"


def signature_form(commit: Commit, keys: Iterable[PublicKey]) -> Form:
    """None if none of the keys made the signature."""
    return next(filter(None, (_form_under(key, commit) for key in keys)), None)


# Every proof brings the same commit.
@lru_cache(maxsize=8)
def _form_under(key: PublicKey, commit: Commit) -> Form:
    return form_of(partial(commit.verify_signature, key))
