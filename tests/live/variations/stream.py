"""Other legal firehoses."""

from atcontract.protocol.frames import Frame
from tests.live.variations.answers import disordered
from tests.live.variations.play import STREAM, each_frame, on_frames, variation

STEP = 1000


def _cursor(call):
    text = call.query.get("cursor", "")
    return int(text) if text.isdecimal() else None


@variation(STREAM)
async def sequence_gaps(call, onward):
    if cursor := _cursor(call):
        call.query["cursor"] = str(cursor // STEP)

    def renumber(frame):
        if "seq" in frame.payload:
            frame.payload["seq"] *= STEP
        if frame.payload.get("seq", float("inf")) >= (cursor or 0):
            yield frame

    return each_frame(await onward(), renumber)


@variation(STREAM)
async def inclusive_cursor(call, onward):
    if cursor := _cursor(call):
        call.query["cursor"] = str(cursor - 1)
    return await onward()


@on_frames
def repeated_identity(frame):
    """Needs gaps to put them in. The repeat has no handle, which is optional."""
    yield frame
    if frame.type == "#identity":
        frame.payload.pop("handle", None)
        yield Frame(frame.header, frame.payload | {"seq": frame.payload["seq"] + 1})


@on_frames
def unknown_events(frame):
    """Needs gaps too."""
    yield frame
    if "seq" in frame.payload and frame.type != "#identity":
        yield Frame({"op": 1, "t": "#novelty"}, {"seq": frame.payload["seq"] + 2})
        yield Frame({"op": 1, "t": "#info"}, {"name": "Greeting"})


@on_frames
def extra_event_fields(frame):
    for op in frame.payload.get("ops", ()):
        op["via"] = "test"
    yield Frame(frame.header, frame.payload | {"via": "test"})


@on_frames
def disordered_event_blocks(frame):
    if frame.type == "#commit":
        frame.payload["blocks"] = disordered(frame.payload["blocks"])
    yield frame


@on_frames
def precise_times_with_an_offset(frame):
    if "time" in frame.payload:
        frame.payload["time"] = frame.payload["time"].replace("Z", "000000+00:00")
    yield frame


@on_frames
def no_rebase(frame):
    """The lexicon requires it, and the specification does not know it."""
    frame.payload.pop("rebase", None)
    yield frame


@on_frames
def no_prev_on_ops(frame):
    for op in frame.payload.get("ops", ()):
        op.pop("prev", None)
    yield frame
