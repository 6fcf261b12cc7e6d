import random

import pytest

from atcontract.protocol import cbor
from atcontract.protocol.car import read_car, write_car
from atcontract.protocol.cid import Cid, write_varint
from atcontract.protocol.commit import read_commit
from atcontract.protocol.contents import verify_contents
from atcontract.protocol.limits import MAX_NESTING, LimitError
from atcontract.protocol.repo import build_repo, verify_repo
from tests.unit.protocol.samples import DID, KEY, LINK, NOTE, Store, blob, breaks, notes

RECORDS = notes(100)
EXPORT = build_repo(DID, RECORDS, KEY)
CAR = read_car(EXPORT)
CAR_BLOCKS = dict(CAR.blocks)
ABSENT = object()


def test_a_built_repository_verifies():
    repo = verify_repo(EXPORT, key=KEY.public_key, did=DID)
    assert {path: repo.record(path) for path in repo.tree.records} == RECORDS
    with breaks("REPO-02"):
        verify_repo(EXPORT, did="did:web:other.test")


def test_blocks_may_be_shuffled_repeated_and_surplus():
    blocks = [*CAR.blocks.items(), *CAR.blocks.items(), (Cid.for_raw(b"\xff"), b"\xff")]
    random.Random(1).shuffle(blocks)
    assert len(verify_repo(write_car([CAR.root, LINK], blocks)).tree.records) == 100


def test_blocks_of_every_size_cross_read_boundaries():
    sizes = [*range(200), 16_347, 16_348, 2**18, 3_000_000, 0]
    blocks = {Cid.for_cbor(bytes(size)): bytes(size) for size in sizes}
    blocks |= {Cid.for_cbor(block := b"%0200d" % n): block for n in range(5000)}
    assert dict(read_car(write_car([], blocks)).blocks) == blocks


def test_the_start_of_a_file_is_refused():
    with breaks("REPO-20", match="cut short"):
        verify_repo(EXPORT[:3000])


def test_a_full_export_lacks_nothing():
    for absent in list(CAR.blocks)[::10]:
        rest = write_car(CAR.roots, [pair for pair in CAR.blocks.items() if pair[0] != absent])
        with breaks("REPO-23", match=str(absent)):
            verify_repo(rest)
        if absent != CAR.root:
            verify_repo(rest, partial=True)


def header(value):
    return write_varint(len(encoded := cbor.encode(value))) + encoded


@pytest.mark.parametrize(
    ("rule", "data"),
    [
        ("REPO-20", b""),
        ("REPO-20", b'{"error":"RepoNotFound"}'),
        ("REPO-20", header({"version": 2})),
        ("REPO-20", header({"version": True, "roots": []})),
        ("REPO-20", header({"version": 1, "roots": [str(LINK)]})),
        ("REPO-20", EXPORT + b"\0"),
        ("REPO-20", EXPORT + b"\x80" * 20),
        ("REPO-20", EXPORT + b"\x05" + Cid.for_cbor(b"").binary),
        ("REPO-20", EXPORT + write_varint(2**60)),
        ("REPO-22", write_car([], CAR.blocks)),
        ("REPO-22", write_car([list(CAR.blocks)[1]], CAR.blocks)),
        ("REPO-18", write_car([Cid.for_raw(CAR.blocks[CAR.root])], CAR.blocks)),
        ("DATA-14", EXPORT[:-1] + b"!"),
        ("DATA-14", write_car(CAR.roots, [(CAR.root, b"\xa0"), *CAR.blocks.items()])),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_broken_containers(rule, data):
    with breaks(rule):
        verify_repo(data)


def test_an_unknown_hash_is_past_our_limits():
    with pytest.raises(LimitError):
        read_car(write_car([], {Cid(b"\x01\x55\x1e\x20" + bytes(32)): b""}))


def with_commit(*, high_s=False, **changes):
    fields = cbor.decode(CAR.blocks[CAR.root]) | {"sig": ABSENT} | changes
    fields = {name: value for name, value in fields.items() if value is not ABSENT}
    store = Store(CAR.blocks)
    root = store.add({"sig": KEY.sign(cbor.encode(fields), high_s=high_s)} | fields)
    return write_car([root], store)


@pytest.mark.parametrize(
    ("rule", "changes"),
    [
        ("REPO-02", {"did": "repo.test"}),
        ("REPO-03", {"version": 2}),
        ("REPO-04", {"data": str(LINK)}),
        ("REPO-05", {"rev": "now"}),
        ("REPO-06", {"prev": ABSENT}),
        ("REPO-06", {"prev": ""}),
        ("REPO-07", {"sig": bytes(70)}),
        ("REPO-08", {"sig": KEY.sign(b"")}),
        ("REPO-18", {"prev": Cid.for_raw(b"")}),
        ("CRYPTO-01", {"high_s": True}),
    ],
)
def test_broken_commits(rule, changes):
    with breaks(rule, match="commit bafyrei"):
        verify_repo(with_commit(**changes), key=KEY.public_key)


def test_the_signature_covers_unknown_fields():
    assert verify_repo(with_commit(prev=LINK, later=1), key=KEY.public_key).commit.prev == LINK


def holding(encoded):
    """A note with one field, given in hex so that it can break any rule."""
    return b"\xa2aa" + bytes.fromhex(encoded) + cbor.encode({"$type": NOTE})[1:]


@pytest.mark.parametrize(
    ("rule", "record"),
    [
        ("DATA-01", holding("1801")),
        ("DATA-01", holding("01") + b"\0"),
        ("DATA-01", holding("81" * MAX_NESTING + "01")),
        ("DATA-01", [1]),
        ("DATA-02", holding("fb3ff8000000000000")),
        ("DATA-03", holding("1b8000000000000000")),
        ("DATA-03", holding("3b8000000000000000")),
        ("DATA-12", holding("d82a5823001220" + "00" * 32)),
        ("DATA-12", holding("d82a582600" + LINK.binary.hex() + "00")),
        ("DATA-09", {"$type": NOTE, "a": {"$type": "blob"}}),
        ("DATA-09", {"$type": NOTE, "a": blob(b"x", ref=str(LINK))}),
        ("DATA-09", {"$type": NOTE, "a": blob(b"x", ref=Cid.for_raw(b"x").binary)}),
        ("LEX-03", {}),
        ("LEX-03", {"$type": 1}),
        ("LEX-03", {"$type": [NOTE]}),
        ("LEX-18", {"$type": NOTE + "s"}),
        ("LEX-03", {"$type": NOTE + "#main"}),
        ("LEX-03", {"$type": NOTE, "a": [{"$type": 1}]}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("padding", [0, 5000])
def test_one_broken_record_among_good_ones(rule, record, padding):
    block = record if isinstance(record, bytes) else cbor.encode(record)
    if padding and block[0] >> 5 == 5:  # One more field in the map, which sorts first.
        record = bytes([block[0] + 1]) + cbor.encode({"": "x" * padding})[1:] + block[1:]
    with breaks(rule, match=f"record {NOTE}/0070"):
        verify_repo(build_repo(DID, RECORDS | {f"{NOTE}/0070": record}, KEY))


@pytest.mark.parametrize(
    "path",
    [
        NOTE,
        *(f"{NOTE}/{key}" for key in ("", ".", "..", "a/b", "a b", "é", "a\n", "k" * 513)),
        f"{NOTE}/a\n{NOTE}/b",
        "note/a",
        "Com.example.note/a",
    ],
    ids=lambda path: path[:30],
)
def test_broken_paths(path):
    with breaks("REPO-01"):
        verify_repo(build_repo(DID, {path: {"$type": path.partition("/")[0]}}, KEY))


def test_unusual_records_and_paths_are_valid():
    record = {"$type": NOTE, "$new": LINK.binary, "n": [-(2**63), 2**63 - 1], "b": blob(b"")}
    records = {f"{NOTE}/{key}": record for key in (".a", "a:b~", "k" * 512)}
    assert verify_repo(build_repo(DID, records, KEY)).tree.records.keys() == records.keys()


def test_only_the_chosen_collections_are_judged_but_all_are_counted():
    records = RECORDS | {f"{NOTE}s/a": {}, f"{NOTE}.x/a": {}}
    car = read_car(build_repo(DID, records, KEY))
    found = verify_contents(car.blocks, read_commit(car).data, collections=lambda c: c[-1] != "s")
    assert (found.records, found.collections) == (102, {NOTE, f"{NOTE}s", f"{NOTE}.x"})
    assert [str(problem).split()[1] for problem in found.problems] == [f"{NOTE}.x/a"]


def test_blocks_whose_codes_collide_are_told_apart(monkeypatch):
    for module in ("car", "blocks"):
        monkeypatch.setattr(f"atcontract.protocol.{module}.CODE_MASK", 1)
    blocks = read_car(write_car([], [*CAR_BLOCKS.items()] * 2)).blocks
    assert (list(blocks.items()), len(blocks)) == (list(CAR_BLOCKS.items()), len(CAR_BLOCKS))
    assert LINK not in blocks


def test_a_large_record_is_read_once_however_many_paths_share_it(monkeypatch):
    record, read, parse = {"$type": NOTE, "bytes": bytes(5000)}, [], cbor.parse
    monkeypatch.setattr(cbor, "parse", lambda block: read.append(block) or parse(block))
    shared = dict.fromkeys(notes(200), record)
    verify_repo(build_repo(DID, shared, KEY))
    assert read.count(cbor.encode(record)) == 1
    for rule, path in (("REPO-01", f"{NOTE}/z z"), ("LEX-18", f"{NOTE}s/z")):
        with breaks(rule):
            verify_repo(build_repo(DID, shared | {path: record}, KEY))
