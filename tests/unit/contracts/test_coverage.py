"""A second walk over the lexicons, which shares no code with the generator's."""

from collections import Counter
from urllib.parse import unquote

import pytest

from atcontract.codegen.read.lexicons import resolve
from atcontract.runner.contracts import variants as v
from tests.live.contracts.corpus import CONTRACTS, LEXICONS

# Each keyword's variants: inside the constraint, then outside it.
SIDES = {
    "minimum": "at_minimum below_minimum",
    "maximum": "at_maximum above_maximum",
    "minGraphemes": "at_min_graphemes below_min_graphemes",
    "maxGraphemes": "at_max_graphemes above_max_graphemes",
    "string.minLength": "at_min_length below_min_length",
    "string.maxLength": "at_max_length above_max_length",
    "bytes.minLength": "at_min_bytes below_min_bytes",
    "bytes.maxLength": "at_max_bytes above_max_bytes",
    "array.minLength": "at_min_items below_min_items",
    "array.maxLength": "at_max_items above_max_items",
    "maxSize": "at_max_size above_max_size",
    "accept": "accepted_mime unaccepted_mime",
    "const": "at_const not_const",
    "enum": "in_enum not_in_enum",
    "knownValues": "known_value unknown_value",
    "format": "bad_format",
    "default": "at_default",
    "refs": "untyped",
    "items": "",
    "closed": "unlisted_member",
}
STRUCTURE = {"type", "description", "properties", "required", "nullable"}

# These have no value that is on one side only.
IMPOSSIBLE = {
    "com.atproto.server.createInviteCodes": {("missing", "codeCount")},  # it has a default
    "com.example.sink.search": {("below_min_length", "q"), ("below_min_items", "sorts")},
    "com.example.sink.submit": {("at_max_length", "record.when")},  # no datetime is so long
}


def owed(schema, place, in_url, seen=()):
    """Yield (kind, place) for every variant that the schema calls for."""
    if schema["type"] == "ref":
        if schema["ref"] not in seen:
            target = resolve(LEXICONS, schema["ref"])
            yield from owed(target.get("record", target), place, in_url, (*seen, schema["ref"]))
        return
    for keyword in schema.keys() - STRUCTURE:
        kinds = SIDES.get(f"{schema['type']}.{keyword}") or SIDES[keyword]
        yield from ((kind, place) for kind in kinds.split())
    is_member = place and place[-1].startswith("#")
    if schema["type"] in ("integer", "boolean") or not (in_url or is_member):
        yield "wrong_type", place
    for name, field in schema.get("properties", {}).items():
        yield "missing" if name in schema.get("required", ()) else "optional", (*place, name)
        if not in_url:
            yield "nullable" if name in schema.get("nullable", ()) else "null", (*place, name)
        yield from owed(field, (*place, name), in_url, seen)
    if "items" in schema:
        yield from owed(schema["items"], (*place, "0"), in_url, seen)
    for ref in schema.get("refs", ()):
        member = (*place, "#" + ref.partition("#")[2])
        yield "member", member
        yield from owed({"type": "ref", "ref": ref}, member, in_url, seen)


def place_of(variant):
    steps = variant.path.removeprefix("?").split("/")
    return ".".join("#" + s.partition("#")[2] if "#" in s else unquote(s) for s in steps)


@pytest.mark.parametrize("contract", CONTRACTS, ids=lambda contract: contract.nsid)
def test_no_constraint_lacks_its_variants(contract):
    main = LEXICONS[contract.nsid]["defs"]["main"]
    needed = list(owed(main.get("parameters", {"type": "params"}), (), in_url=True))
    if "schema" in main.get("input", {}):
        needed += owed(main["input"]["schema"], (), in_url=False)
    derived = {(variant.kind.name, place_of(variant)) for variant in contract.variants}
    lacking = {(kind, ".".join(place)) for kind, place in needed} - derived
    assert lacking == IMPOSSIBLE.get(contract.nsid, set())


def test_ids_are_unique_within_a_contract():
    for contract in CONTRACTS:
        assert max(Counter(variant.id for variant in contract.variants).values()) == 1


def test_every_kind_of_variant_is_derived_somewhere():
    derived = {variant.kind for contract in CONTRACTS for variant in contract.variants}
    assert derived | {v.declared_error} == {
        kind for kind in vars(v).values() if isinstance(kind, v.VariantKind)
    }
