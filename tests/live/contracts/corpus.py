"""The pin's contracts, and those of made-up lexicons that use every constraint."""

from pathlib import Path

from atcontract.codegen.compile.variants import derive_contract
from atcontract.codegen.read.lexicons import read_lexicons, read_pin

SINK_FOLDER = Path(__file__).parent / "lexicons"
SINK = read_lexicons(SINK_FOLDER)
LEXICONS = read_pin() | SINK
CONTRACTS = [
    derive_contract(LEXICONS, nsid, models="unused")
    for nsid, document in LEXICONS.items()
    if document["defs"].get("main", {}).get("type") in ("query", "procedure", "subscription")
]
