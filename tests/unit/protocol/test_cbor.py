import base64
import random

import pytest

from atcontract.protocol import cbor, data_model
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.limits import MAX_CBOR_BYTES, MAX_NESTING, LimitError
from tests.unit.protocol.samples import LINK, blob, breaks, random_value, vectors

EMPTY_BLOB = "bafkreihdwdcefgh4dqkjv67uzcmw7ojee6xedzdetojuzjevtenxquvyku"


def test_cids_have_a_text_form_and_a_codec():
    assert str(Cid.for_raw(b"")) == EMPTY_BLOB
    assert {Cid.parse(EMPTY_BLOB)} == {Cid.for_raw(b"")}
    assert LINK.is_blessed_cbor and not Cid.parse(EMPTY_BLOB).is_blessed_cbor


@pytest.mark.parametrize(
    "text",
    [
        "",
        "b",
        None,
        EMPTY_BLOB.upper(),
        EMPTY_BLOB[:-2],
        EMPTY_BLOB + "aaaaaaaa",
        EMPTY_BLOB[:-1] + "v",  # the same bytes, with a spare bit set
        EMPTY_BLOB + "\n",
        "QmbWqxBEKC3P8tqsKc98xmWNzrzDtRLMiMPL8wBuTGsMnR",
    ],
)
def test_other_text_is_no_cid(text):
    with breaks("DATA-13"):
        Cid.parse(text)


def test_keys_sort_by_length_in_bytes_then_by_value():
    assert cbor.encode({"é": 1, "z": 2, "aa": 3}).hex() == "a3617a026261610362c3a901"


@pytest.mark.parametrize(
    ("rule", "encoded"),
    [
        ("DATA-01", ""),
        ("DATA-01", "0101"),  # trailing byte
        ("DATA-01", "1801"),  # wide integer
        ("DATA-01", "780161"),  # wide length
        ("DATA-01", "9f01ff"),  # indefinite length
        ("DATA-01", "a2616201616101"),  # unsorted keys
        ("DATA-01", "a2626161016162" + "01"),  # keys in plain lexical order
        ("DATA-01", "a2616101616101"),  # repeated key
        ("DATA-01", "a10101"),
        ("DATA-01", "a1416101"),  # byte-string key
        ("DATA-01", "61ff"),
        ("DATA-01", "63eda080"),  # surrogate
        ("DATA-01", "f7"),
        ("DATA-01", "f820"),
        ("DATA-01", "c11a514b67b0"),
        ("DATA-01", "c24101"),  # bignum
        ("DATA-01", "c5821b7fffffffffffffff01"),  # a bigfloat that would never finish expanding
        ("DATA-01", "d81c81d81d00"),  # a list that holds itself
        ("DATA-01", "9bffffffffffffffff"),
        ("DATA-01", "d9002a582500" + LINK.binary.hex()),  # wide tag
        ("DATA-02", "f93c00"),
        ("DATA-02", "fb3ff8000000000000"),
        ("DATA-03", "1b8000000000000000"),
        ("DATA-03", "3b8000000000000000"),
        ("DATA-12", "d82a5824" + LINK.binary.hex()),
        ("DATA-12", "d82a582600" + LINK.binary.hex() + "00"),
        ("DATA-12", "d82a5823001220" + "00" * 32),  # CIDv0
        ("DATA-12", "d82a01"),
    ],
)
def test_only_the_canonical_encoding_is_read(rule, encoded):
    with breaks(rule):
        cbor.decode(bytes.fromhex(encoded))


@pytest.mark.parametrize("value", [1.5, 2**63, {1: 2}, "\ud800", (1,), {"a": object()}])
def test_values_outside_the_data_model_are_not_encoded(value):
    with pytest.raises(ProtocolError):
        cbor.encode(value)


def test_limits_are_told_apart_from_broken_rules():
    deepest = cbor.decode(b"\x81" * MAX_NESTING + b"\x01")
    assert data_model.from_json(data_model.to_json(deepest)) == deepest
    for data in (
        b"\x81" * (MAX_NESTING + 1) + b"\x01",
        b"\x81" * 100_000,
        b"\x9a\x00\x40\x00\x00" + b"\xa0" * 2**22,
        bytes(MAX_CBOR_BYTES + 1),
    ):
        with pytest.raises(LimitError):
            cbor.decode(data)
    with pytest.raises(LimitError):
        data_model.from_json([deepest])


def test_values_survive_both_encodings():
    rng = random.Random(1)
    for _ in range(500):
        value = random_value(rng)
        assert cbor.decode(cbor.encode(value)) == value
        assert data_model.from_json(data_model.to_json(value)) == value


@pytest.mark.parametrize(
    ("rule", "value"),
    [
        ("DATA-02", 1.5),
        ("DATA-03", 1e19),
        ("DATA-06", {"$link": str(LINK), "more": 1}),
        ("DATA-07", {"$bytes": "-_8"}),
        ("DATA-07", {"$bytes": "é"}),
        ("DATA-09", blob(b"x", ref=str(LINK))),
        ("DATA-09", blob(b"x", mimeType="")),
        ("DATA-09", blob(b"x", size=True)),
        ("DATA-09", blob(b"x", size=-1)),
        ("LEX-03", {"$type": ""}),
    ],
)
def test_the_data_model_holds_at_any_depth(rule, value):
    with breaks(rule):
        data_model.validate(data_model.from_json({"a": [data_model.to_json(value)]}))


def test_padding_is_optional():
    assert data_model.from_json([{"$bytes": "YQ"}, {"$bytes": "YQ=="}]) == [b"a", b"a"]


def test_blob_references_are_found_in_both_forms():
    legacy = {"cid": EMPTY_BLOB, "mimeType": "text/plain"}
    record = {"a": [{"b": blob(b"x")}], "c": legacy, "d": {**legacy, "cid": "no"}, "e": LINK}
    assert set(data_model.blob_references(record)) == {Cid.for_raw(b"x"), Cid.for_raw(b"")}


def test_encoding_vectors():
    for case in vectors("data-model/data-model-fixtures.json"):
        block = base64.b64decode(case["cbor_base64"] + "==")
        assert cbor.encode(data_model.from_json(case["json"])) == block
        assert data_model.to_json(cbor.decode(block)) == case["json"]
        assert str(Cid.for_cbor(block)) == case["cid"]


def test_data_model_vectors():
    for case in vectors("data-model/data-model-valid.json"):
        data_model.validate(data_model.from_json(case["json"]))
    for case in vectors("data-model/data-model-invalid.json"):
        with pytest.raises(ProtocolError):
            data_model.validate(data_model.from_json(case["json"]))
