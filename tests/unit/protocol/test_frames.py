import pytest

from atcontract.protocol.cbor import encode
from atcontract.protocol.frames import Frame, decode_frame, encode_frame
from tests.unit.protocol.samples import LINK, breaks

HEADER = encode({"op": 1, "t": "#commit"})


@pytest.mark.parametrize(
    ("header", "kind", "is_error"),
    [
        ({"op": 1, "t": "#new", "extra": 1}, "#new", False),
        ({"op": -1}, None, True),
        ({"op": 7}, None, False),
    ],
)
def test_frames_round_trip(header, kind, is_error):
    frame = decode_frame(encode_frame(Frame(header, {"commit": LINK})))
    assert (frame.type, frame.is_error, frame.payload) == (kind, is_error, {"commit": LINK})


@pytest.mark.parametrize(
    ("rule", "data"),
    [
        ("STREAM-05", b""),
        ("STREAM-05", HEADER),
        ("STREAM-05", HEADER + b"\xa0\xa0"),
        ("STREAM-05", HEADER + b"\x80"),
        ("STREAM-05", b"\xa2bop\x01atb#x\xa0"),  # keys out of order
        ("STREAM-06", encode({"op": True, "t": "#x"}) + b"\xa0"),
        ("STREAM-07", encode({"op": 1}) + b"\xa0"),
    ],
)
def test_bad_frames(rule, data):
    with breaks(rule):
        decode_frame(data)
