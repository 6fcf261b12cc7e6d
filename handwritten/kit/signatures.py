"""Whether one of an account's keys signed a commit."""

from collections.abc import Iterable
from typing import Literal

from atcontract.protocol.commit import Commit
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.keys import PublicKey
from atcontract.runner.dsl import must

# A signer that does not normalise gets each signature right by a toss of a coin.
LOW_S = must(
    "low-s",
    "A commit's signature is in low-S form.",
    cites="CRYPTO-01",
    kind="high-S signature",
    intermittent=True,
)


def signature_form(commit: Commit, keys: Iterable[PublicKey]) -> Literal["low-S", "high-S", None]:
    """None if none of the keys made the signature."""
    for key in keys:
        try:
            commit.verify_signature(key)
        except ProtocolError as problem:
            if problem.rule == "CRYPTO-01":
                return "high-S"
        else:
            return "low-S"
    return None
