"""Lexicon's semantics, seen through freshly generated models."""

import copy
import json
import random

import pytest

from atcontract.generated.models.com.atproto.repo import apply_writes, list_records, put_record
from atcontract.generated.models.com.atproto.sync import subscribe_repos
from atcontract.protocol.cid import Cid
from atcontract.protocol.data_model import from_json
from atcontract.protocol.fields import ABSENT, Unlisted
from atcontract.protocol.limits import MAX_NESTING, LimitError
from atcontract.protocol.validation import (
    MAX_PROBLEMS,
    Problems,
    dump_cbor,
    dump_json,
    validate_cbor,
    validate_json,
)
from tests.unit.models.conftest import an_object, ref

CID = Cid.for_raw(b"")
LINK = {"$link": str(CID)}
FAMILY = "👩\u200d👩\u200d👦"
NSID = "com.example.thing"
INTEGER = {"type": "integer"}


def blob(mime_type="image/png", size=5):
    return {"$type": "blob", "ref": LINK, "mimeType": mime_type, "size": size}


def member(name, **fields):
    return {"$type": f"{NSID}#{name}", **fields}


# A field's schema, values that keep it, and values that break it.
CASES = [
    ({"type": "boolean"}, [True, False], [1, "true", None]),
    ({"type": "boolean", "const": True}, [True], [False, 1]),
    (INTEGER, [0, -(2**63), 2**63 - 1], [True, "1", 1.5, 2**63, None]),
    ({"type": "integer", "minimum": 0, "maximum": 2**53 + 1}, [0, 2**53 + 1], [-1, 2**53 + 2]),
    ({"type": "integer", "enum": [-1, 0, 1]}, [-1, 0, 1], [2, True, False, "1"]),
    ({"type": "integer", "const": 1}, [1], [2, True]),
    ({"type": "integer", "enum": [0, 1, 9], "minimum": 1, "maximum": 5}, [1], [0, 9, 2]),
    ({"type": "string", "knownValues": ["a"], "default": "a"}, ["a", "b", ""], [1, "\ud800"]),
    ({"type": "string", "enum": ["a", "b"]}, ["a", "b"], ["c", ["a"]]),
    ({"type": "string", "const": ""}, [""], ["a"]),
    ({"type": "string", "minLength": 2, "maxLength": 4}, ["é", "éé"], ["a", "ééa"]),
    (
        {"type": "string", "minGraphemes": 2, "maxGraphemes": 3},
        ["ab", FAMILY * 3, "\r\n\r\n"],
        [FAMILY, FAMILY * 4, "abcd", "\r\n"],
    ),
    ({"type": "string", "format": "handle", "maxLength": 3}, ["a.b"], ["abc", "a.bc"]),
    (
        {"type": "bytes", "minLength": 1, "maxLength": 2},
        [{"$bytes": "YQ"}, {"$bytes": "YWI"}],
        ["YQ", {"$bytes": ""}, {"$bytes": "YWJj"}, {"$bytes": "!"}],
    ),
    ({"type": "cid-link"}, [LINK], [str(CID), {"$link": "b"}, {**LINK, "more": 1}]),
    (
        {"type": "blob", "accept": ["image/*", "text/plain"], "maxSize": 5},
        [blob(), blob("text/plain", 0), {"cid": str(CID), "mimeType": "image/png"}],
        [blob(size=6), blob("text/html"), blob("imagery/png"), LINK, {"ref": LINK, "size": 1}],
    ),
    ({"type": "unknown"}, [{}, {"a": [LINK, None, blob()]}], [[], "a", LINK, blob(), {"a": 0.5}]),
    (
        {"type": "array", "items": INTEGER, "minLength": 1, "maxLength": 2},
        [[1], [1, 2]],
        [[], [1, 2, 3], [None], 1],
    ),
    (
        {
            "type": "array",
            "items": {"type": "array", "maxLength": 1, "items": {**INTEGER, "minimum": 1}},
        },
        [[[1], []]],
        [[[0]], [[1, 1]], [1]],
    ),
    (an_object(a=an_object(b=INTEGER)), [{}, {"a": {"b": 1, "c": "d"}}], [[], {"a": {"b": "1"}}]),
    (ref("#one"), [{"n": 1}, member("one", n=1), member("other", n=1)], [{}, {"n": "1"}]),
    (ref("#short"), ["a"], ["ab", 1]),
    (ref("#nest"), [[], [[[]]]], [[1], [[[], []]]]),
    (
        ref("com.atproto.repo.strongRef"),
        [{"uri": "at://a.b", "cid": str(CID)}],
        [{"uri": "at://a.b"}],
    ),
    (
        ref("com.atproto.lexicon.schema"),
        [{"$type": "com.atproto.lexicon.schema", "lexicon": 1}],
        [{"lexicon": 1}],
    ),
    (
        {"type": "union", "refs": ["#one"]},
        [member("one", n=1), member("other", n="1")],
        [member("one", n="1"), {"n": 1}, {"$type": 1}, {"$type": f"{NSID}#main"}, blob(), "a"],
    ),
    ({"type": "union", "refs": ["#one"], "closed": True}, [member("one", n=1)], [member("other")]),
    ({"type": "union", "refs": []}, [member("other")], [{}]),
]
SHARED = {
    "one": an_object(n=INTEGER) | {"required": ["n"]},
    "short": {"type": "string", "maxLength": 1},
    "nest": {"type": "array", "items": ref("#nest"), "maxLength": 1},
}


def paths(result):
    return [problem.path for problem in result] if isinstance(result, Problems) else []


@pytest.mark.parametrize(("schema", "valid", "invalid"), CASES, ids=lambda case: str(case)[:40])
def test_a_constraint_holds_wherever_it_stands(compile_lexicons, schema, valid, invalid):
    places = an_object(plain=schema, nullable=schema, listed={"type": "array", "items": schema})
    definitions = {**SHARED, "main": places | {"nullable": ["nullable"]}}
    if schema["type"] not in ("ref", "union", "unknown"):
        definitions["named"] = schema
        places["properties"]["named"] = ref("#named")
    model = compile_lexicons({NSID: definitions})(NSID).Main

    for place in places["properties"]:
        for value in valid:
            data = {place: [value] if place == "listed" else value}
            assert paths(result := validate_json(model, data)) == []
            assert dump_json(result) == data
            assert dump_cbor(validate_cbor(model, from_json(data))) == from_json(data)
        for value in invalid:
            if (place, value) != ("nullable", None):
                found = paths(
                    validate_json(model, {place: [value] if place == "listed" else value})
                )
                assert found and all(path.startswith(place) for path in found), (place, value)
    assert dump_json(validate_json(model, {"nullable": None})) == {"nullable": None}
    assert paths(validate_json(model, {"plain": None})) == ["plain"]


def test_interop_records(interop, compile_lexicons):
    def read(name):
        return json.loads((interop / "lexicon" / name).read_bytes())

    lexicon = read("catalog/record.json")
    model = compile_lexicons({lexicon["id"]: lexicon["defs"]})(lexicon["id"]).Record
    valid, invalid = read("record-data-valid.json"), read("record-data-invalid.json")
    assert valid and invalid
    for case in valid:
        assert paths(validate_json(model, case["data"])) == [], case["name"]
    for case in invalid:
        assert paths(validate_json(model, case["data"])), case["name"]


PUT = {"repo": "a.test", "collection": NSID, "rkey": "a", "record": {}}


def test_absent_differs_from_null():
    assert validate_json(put_record.Input, PUT).swapRecord is ABSENT
    assert validate_json(put_record.Input, {**PUT, "swapRecord": None}).swapRecord is None


def test_an_absent_field_is_falsy_and_stays_absent_wherever_it_goes():
    page = validate_json(list_records.Output, {"records": []})
    assert (page.cursor or "none") == "none"
    asked = {"repo": "a.test", "collection": NSID}
    params = list_records.Params(**asked, cursor=page.cursor, limit=5)
    params.limit = ABSENT
    for each in (params, copy.deepcopy(params)):
        assert dump_json(each) == each.model_dump() == json.loads(each.model_dump_json()) == asked


def test_python_names_mean_nothing_on_the_wire():
    data = {**PUT, "validate_": "unknown field"}
    model = validate_json(put_record.Input, data)
    assert model.validate_ is ABSENT
    assert dump_json(model) == data


def test_a_model_built_in_python_writes_its_type_only_in_a_union():
    delete = apply_writes.Delete(collection=NSID, rkey="a")
    assert dump_json(delete) == {"collection": NSID, "rkey": "a"}
    wire = dump_json(apply_writes.Input(repo="a.test", validate_=False, writes=[delete]))
    assert wire["validate"] is False
    assert wire["writes"][0]["$type"] == "com.atproto.repo.applyWrites#delete"


def test_cbor_has_no_json_spellings():
    sync = {"seq": 1, "did": "did:a:b", "rev": "a", "time": "2024-01-01T00:00:00Z", "blocks": b""}
    sync["$type"] = "com.atproto.sync.subscribeRepos#sync"
    message = subscribe_repos.Message
    assert isinstance(validate_cbor(message, sync), subscribe_repos.Sync)
    assert isinstance(validate_cbor(message, {"$type": f"{NSID}#new"}), Unlisted)
    assert paths(validate_cbor(message, {**sync, "blocks": {"$bytes": ""}})) == ["blocks"]
    assert paths(validate_cbor(message, {**sync, "seq": 1.0})) == ["seq"]


def test_problems_are_few_and_say_where_and_what():
    record = {"uri": "https://example.com", "cid": str(CID), "value": {}}
    problems = validate_json(list_records.Output, {"records": [record] * 100})
    assert len(problems) == MAX_PROBLEMS
    assert str(problems[1]) == "records[1].uri: must be a valid at-uri"
    assert paths(validate_json(list_records.Output, {"\x1b[2J": [0.5]})) == ["\\x1b[2J[0]"]


def test_recursive_data_is_judged_up_to_the_nesting_limit(compile_lexicons):
    node = an_object(next={"type": "union", "refs": ["#node"]})
    model = compile_lexicons({NSID: {"node": node}})(NSID).Node
    data = member("node")
    for _ in range(MAX_NESTING - 5):
        data = member("node", next=data)
    assert dump_json(validate_json(model, data)) == data
    for _ in range(10):
        data = member("node", next=data)
    with pytest.raises(LimitError):
        validate_json(model, data)


def test_damaged_data_gives_problems_or_survives_a_round_trip():
    def containers(value):
        if value and isinstance(value, dict | list):
            yield value
            for item in value.values() if isinstance(value, dict) else value:
                yield from containers(item)

    create = {"$type": "com.atproto.repo.applyWrites#create", "collection": NSID}
    sound = {"repo": "a.test", "validate": True, "writes": [{**create, "value": {"a": [blob()]}}]}
    junk = [None, True, 1, 0.5, "", "a", "\ud800", [], {}, LINK, {"$type": []}, {"\ud800": 1}]
    rng = random.Random(3)
    refused = 0
    for _ in range(1000):
        data = copy.deepcopy(sound)
        target = rng.choice(list(containers(data)))
        keys = [*target, "$type", "type_", "\ud800"] if isinstance(target, dict) else [0]
        target[rng.choice(keys)] = rng.choice(junk)
        result = validate_json(apply_writes.Input, data)
        if isinstance(result, Problems):
            refused += 1
            assert result and str(result).isprintable()
        else:
            assert dump_json(result) == data
    assert 100 < refused < 900
