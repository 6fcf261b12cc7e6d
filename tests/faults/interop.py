"""These run on a few vectors of our own, laid out as the real ones are."""

from pathlib import Path

from tests.live.values.edits import WRITES, mending, refusing
from tests.rig import Reply, fault, repair

VECTORS = {"interop": Path(__file__).parent.parent / "live" / "values" / "vectors"}
MODEL = "interop.data-model"
# One valid vector of each format.
VALID = {
    "at-uri": "at://someone.example.com",
    "datetime": "2001-02-03T04:05:06.70+08:00",
    "did": "did:example:b",
    "handle": "7.example.com",
    "language": "sv-FI",
    "nsid": "com.example.twoWords",
    "record-key": "t:w:o",
    "tid": "3bbcdefghijkl",
    "uri": "mailto:a@example.com",
}


@fault(
    {f"interop.syntax.{format}": "invalid" for format in (*VALID, "cid")}
    | {"interop.syntax.datetime": ["invalid", "impossible"], MODEL: "invalid"},
    on=WRITES,
    options=VECTORS,
)
async def refuses_nothing(call):
    if not (await call.forward()).ok:
        return Reply(200, {})
    return None


TABLE = [
    refusing(
        "interop-too_strict",
        {f"interop.syntax.{format}": "valid" for format in VALID} | {MODEL: "valid"},
        lambda value: value in (*VALID.values(), {"$bytes": "AQID"}),
        options=VECTORS,
    ),
    mending(
        "interop-empties_become_null",
        {MODEL: "unchanged"},
        lambda value: None if value == [] else value,
        options=VECTORS,
    ),
    refusing(
        "interop-checks_inner_types",
        {MODEL: "ambiguous"},
        lambda value: value == {"$type": 4},
        declare=repair,
        options=VECTORS,
    ),
]
