"""Seeded damage. Set ATCONTRACT_FUZZ_ROUNDS to search for longer."""

import os
import random
import re
import tracemalloc

import pytest

from atcontract.protocol import cbor, mst_node
from atcontract.protocol.car import read_car, write_car
from atcontract.protocol.cid import Cid
from atcontract.protocol.commit import read_commit
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.frames import Frame, decode_frame, encode_frame
from atcontract.protocol.mst import verify_tree
from atcontract.protocol.mst_build import build_tree
from atcontract.protocol.record_screen import are_paths_of, plain_types
from atcontract.protocol.records import strict_type
from atcontract.protocol.repo import build_repo, verify_repo
from atcontract.protocol.syntax import is_collection, is_record_key
from tests.unit.protocol.samples import DID, KEY, LINK, NOTE, Store, mutated, notes, random_value

ROUNDS = int(os.environ.get("ATCONTRACT_FUZZ_ROUNDS", "2000"))
EXPORT = build_repo(DID, notes(12), KEY)


@pytest.fixture
def rng():
    return random.Random(ROUNDS)


def outcome(function, *arguments, **options):
    """The result, or the rule that was broken. Any other exception fails the test."""
    try:
        return function(*arguments, **options)
    except ProtocolError as problem:
        return problem.rule


def test_a_damaged_export_is_refused_or_says_the_same(rng):
    original = verify_repo(EXPORT)
    for _ in range(ROUNDS):
        data = mutated(rng, EXPORT)
        repo = outcome(verify_repo, data)
        assert isinstance(repo, str) or (repo.commit, repo.tree) == (original.commit, original.tree)
        outcome(verify_repo, data, partial=True)


def test_no_other_commit_verifies(rng):
    car = read_car(EXPORT)
    for _ in range(ROUNDS):
        store = Store()
        root = store.add(mutated(rng, car.blocks[car.root]))
        commit = outcome(read_commit, read_car(write_car([root], store)))
        if not isinstance(commit, str) and commit.cid != car.root:
            assert outcome(commit.verify_signature, KEY.public_key) in ("REPO-08", "CRYPTO-01")


def test_an_accepted_frame_has_one_encoding(rng):
    for _ in range(ROUNDS):
        original = Frame({"op": 1, "t": "#commit"}, {"ops": random_value(rng)})
        data = mutated(rng, encode_frame(original))
        frame = outcome(decode_frame, data)
        assert isinstance(frame, str) or encode_frame(frame) == data


def test_an_accepted_tree_is_the_one_its_records_build(rng):
    root, nodes = build_tree(dict.fromkeys(notes(25), LINK))
    for _ in range(ROUNDS):
        store, old = Store(nodes), rng.choice(list(nodes))
        new = store.add(mutated(rng, nodes[old]))
        while old != root:  # Mend the hashes above, so that the damage is reached.
            parent = next(cid for cid in nodes if old.binary in nodes[cid])
            old, new = parent, store.add(nodes[parent].replace(old.binary, new.binary))
        tree = outcome(verify_tree, store, new)
        if not isinstance(tree, str) and "\\" not in "".join(tree.records):
            assert build_tree(tree.records)[0] == new


def test_nodes_read_the_same_without_the_fast_path(rng, monkeypatch):
    paths = [path + "x" * rng.choice([0, 0, 60, 240]) for path in notes(40)]
    nodes = list(build_tree(dict.fromkeys(paths, LINK))[1].values())
    blocks = [mutated(rng, rng.choice(nodes)) for _ in range(ROUNDS)]
    fast = [outcome(mst_node.decode_node, block) for block in blocks]
    monkeypatch.setattr(mst_node, "_usual_node", lambda longest: re.compile(b""))
    assert fast == [outcome(mst_node.decode_node, block) for block in blocks]


def test_the_screen_clears_only_what_strict_reading_accepts(rng):
    cleared = 0
    for _ in range(ROUNDS * 3):
        path, block = f"{NOTE}/key".encode(), cbor.encode({"$type": NOTE, "a": random_value(rng)})
        if rng.random() < 0.1:
            path = mutated(rng, path)
        else:
            block = mutated(rng, block)
        if are_paths_of([path], plain_types([block])):
            cleared += 1
            collection, _, key = path.decode().partition("/")
            assert strict_type(block) == collection
            assert is_collection(collection) and is_record_key(key)
    assert cleared > ROUNDS // 50


def test_a_record_is_screened_in_a_batch_as_it_would_be_read_alone(rng):
    for _ in range(ROUNDS // 4):
        blocks = [cbor.encode({"$type": NOTE, "a": random_value(rng)}) for _ in range(3)]
        joined = mutated(rng, b"".join(blocks))
        first, second = (len(b"".join(blocks[:n])) + rng.choice([0, 0, 1]) for n in (1, 2))
        blocks = [joined[:first], joined[first:second], joined[second:]]
        for block, declared in zip(blocks, plain_types(blocks), strict=True):
            assert not declared or strict_type(block) == declared


def test_a_car_reads_the_same_in_chunks_of_any_size(rng, monkeypatch):
    """Blocks that hold a CAR of their own mislead the guess of where a chunk's sections start."""
    contents = [b"", b"\xff", EXPORT, bytes(20_000), *(rng.randbytes(n) for n in range(85, 99))]
    blocks = {rng.choice([Cid.for_cbor, Cid.for_raw])(each): each for each in contents}
    for _ in range(ROUNDS // 20):
        data = write_car([], rng.sample(list(blocks.items()), len(blocks)))
        data = mutated(rng, data) if rng.random() < 0.5 else data
        results = []
        for size in (2**20, rng.randrange(40, 3000)):
            monkeypatch.setattr("atcontract.protocol.car._CHUNK_BYTES", size)
            try:
                results.append(list(read_car(data).blocks.items()))
            except ProtocolError as problem:
                results.append(str(problem).partition("(as a header")[0])
        assert results[0] == results[1]


@pytest.mark.parametrize("size", [7000, 900_000])
def test_announced_lengths_reserve_little_memory(size):
    block = (b"\xba" + (size // 2).to_bytes(4) + b"\x60") * 190 + bytes(size)
    tracemalloc.start()
    try:
        assert outcome(verify_repo, build_repo(DID, {f"{NOTE}/a": block}, KEY)) == "DATA-01"
        assert tracemalloc.get_traced_memory()[1] < 50 * 2**20
    finally:
        tracemalloc.stop()
