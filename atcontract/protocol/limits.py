"""How much of untrusted data we are willing to read. Each limit is far above real data."""

from atcontract.protocol.errors import ProtocolError

MAX_NESTING = 256
MAX_CBOR_BYTES = 6 * 1024 * 1024
# One byte of CBOR can open a list or a map, and each of those takes over 50 bytes of memory.
MAX_CONTAINERS = 1_500_000
MAX_CID_BYTES = 128
# Prefix compression lets a small node spell out huge keys. The longest valid path has 830 bytes.
MAX_KEY_BYTES = 1024
# Many paths can share one record. A record larger than this is decoded only once for all of them.
REREAD_BYTES = 4096
MAX_COLLECTIONS = 100_000


def max_blocks(car_bytes: int) -> int:
    """Keeps a CAR's index small. A real repository has over 200 bytes for each block."""
    return max(8 * 2**20, car_bytes // 128)


class LimitError(ProtocolError):
    """Data is past one of our limits, so it is unknown whether it follows `rule`."""
