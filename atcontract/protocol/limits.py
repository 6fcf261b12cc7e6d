"""How much of untrusted data we are willing to read. Each limit is far above real data."""

from atcontract.protocol.errors import ProtocolError

MAX_NESTING = 256
MAX_CBOR_BYTES = 6 * 1024 * 1024
# One byte can open a list or a map, which takes over fifty in memory.
MAX_CONTAINERS = 1_500_000
MAX_CID_BYTES = 128
# Prefix compression lets a small node spell out huge keys. The longest valid path has 830 bytes.
MAX_KEY_BYTES = 1024
# Any number of paths can share a block, so one larger than this is decoded once, not for each.
REREAD_BYTES = 512


class LimitError(ProtocolError):
    """Data is past one of our limits, so whether it keeps `rule` is unknown."""


def located(problem: ProtocolError, where: str) -> ProtocolError:
    """The same problem, saying where it was found."""
    return type(problem)(problem.rule, f"{where}: {problem}")
