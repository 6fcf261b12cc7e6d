import random

import pytest

from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.mst import prove, verify_tree
from atcontract.protocol.mst_build import Op, build_tree, invert_ops
from atcontract.protocol.mst_node import encode_node, layer_of, shared_prefix_length
from tests.unit.protocol.samples import LINK, NOTE, Store, breaks, path_in_layer, vectors

A0, B0, D0 = (path_in_layer(0, start) for start in "abd")
A1, C1 = (path_in_layer(1, start) for start in "ac")
C2 = path_in_layer(2, "c")


def node(*paths, left=None, right=None):
    """Hangs `left` before the first path and `right` after the last, wherever they belong."""
    subtrees = [None] * (len(paths) + 1)
    subtrees[-1] = right and right.binary
    subtrees[0] = left and left.binary
    keys = [path.encode() for path in paths]
    return encode_node((keys, [LINK.binary] * len(keys), subtrees))


def entry(path, shared=0, **changes):
    return {"k": path.encode()[shared:], "p": shared, "t": None, "v": LINK, **changes}


def leaf(*entries):
    return {"l": None, "e": list(entries)}


BROKEN_TREES = {
    "no l": ("REPO-10", lambda add: {"e": []}),
    "not an object": ("REPO-10", lambda add: []),
    "text key": ("REPO-10", lambda add: leaf(entry(A0, k=A0))),
    "boolean p": ("REPO-10", lambda add: leaf(entry(A0, p=False))),
    "bytes for a link": ("REPO-10", lambda add: leaf(entry(A0, v=LINK.binary))),
    "unsorted": ("REPO-11", lambda add: node(B0, A0)),
    "repeated key": ("REPO-11", lambda add: node(A0, A0)),
    "too high for the left": ("REPO-11", lambda add: node(C1, left=add(node(D0)))),
    "too low for the right": ("REPO-11", lambda add: node(C1, right=add(node(A0)))),
    "past a grandparent": (
        "REPO-11",
        lambda add: node(C2, left=add(node(A1, right=add(node(D0))))),
    ),
    "two layers in a node": ("REPO-12", lambda add: node(A0, C1)),
    "child in its parent's layer": ("REPO-12", lambda add: node(C1, left=add(node(A1)))),
    "no compression": ("REPO-13", lambda add: leaf(entry(A0), entry(B0))),
    "too little compression": ("REPO-13", lambda add: leaf(entry(A0), entry(B0, len(NOTE)))),
    "first entry compressed": ("REPO-13", lambda add: leaf(entry(A0, p=1))),
    "negative p": ("REPO-13", lambda add: leaf(entry(A0), entry(B0, -2))),
    "skipped layer": ("REPO-14", lambda add: node(C2, left=add(node(A0)))),
    "below layer 0": ("REPO-14", lambda add: node(B0, left=add(node(A0)))),
    "empty root": ("REPO-15", lambda add: node(left=add(node(A0)))),
    "empty leaf": ("REPO-15", lambda add: node(C1, left=add(node()))),
    "extra field": ("REPO-17", lambda add: leaf(entry(A0, x=1))),
    "raw subtree link": ("REPO-18", lambda add: node(C1, left=Cid.for_raw(b""))),
    "absent node": ("REPO-23", lambda add: node(C1, left=LINK)),
    "empty key": ("REPO-01", lambda add: leaf(entry(""))),
    "endless key": ("REPO-01", lambda add: leaf(entry("k" * 2000))),
    "wide p": ("DATA-01", lambda add: node(A0).replace(b"ap\0", b"ap\x18\0")),
    "wrong count": ("DATA-01", lambda add: node(A0).replace(b"ae\x81", b"ae\x82")),
}


@pytest.mark.parametrize(("rule", "make"), BROKEN_TREES.values(), ids=BROKEN_TREES)
def test_each_broken_rule_is_named_with_its_node(rule, make):
    store = Store()
    root = store.add(make(store.add))
    with breaks(rule, match="tree node bafyrei"):
        verify_tree(store, root)


def test_a_cycle_ends_even_in_blocks_whose_hashes_were_never_checked():
    with breaks("REPO-14"):
        verify_tree({LINK: node(left=LINK), (root := Cid(b"r")): node(C2, left=LINK)}, root)


def test_empty_nodes_bridge_layers_and_make_the_empty_tree():
    root, nodes = build_tree({A0: LINK, C2: LINK})
    assert len(verify_tree(nodes, root).nodes) == 3
    root, nodes = build_tree({})
    assert str(root) == "bafyreie5737gdxlw5i64vzichcalba3z2v5n6icifvx5xytvske7mr3hpm"
    assert verify_tree(nodes, root).records == {}


def random_records(rng):
    """Some paths are long, and some are prefixes of others."""
    paths = {
        f"{NOTE}/{'x' * rng.choice([0, 0, 0, 300])}{rng.randrange(500)}"
        for _ in range(rng.choice([0, 1, 5, 40, 150]))
    }
    return {path: Cid.for_cbor(rng.randbytes(4)) for path in sorted(paths)}


def only(nodes, cids):
    return {cid: nodes[cid] for cid in cids}


@pytest.mark.parametrize("seed", range(20))
def test_built_trees_verify_and_prove_what_they_hold(seed):
    rng = random.Random(seed)
    records = random_records(rng)
    root, nodes = build_tree(records)
    tree = verify_tree(nodes, root)
    assert (list(tree.records.items()), tree.nodes) == (list(records.items()), set(nodes))
    for path in (*list(records)[::7], "a/first", f"{NOTE}/25-", "z/last"):
        proof = prove(nodes, root, path)
        assert proof.record == records.get(path)
        assert prove(only(nodes, proof.nodes), root, path) == proof
        # The nodes below the key's own layer are optional, and all others are needed.
        top = max(map(layer_of, records), default=0)
        needed = proof.nodes[: max(top - layer_of(path), 0) + 1]
        assert prove(only(nodes, needed), root, path) == (proof.record, needed)
        with breaks("SYNC-06"):
            prove(only(nodes, needed[:-1]), root, path)


def test_a_proof_of_absence_may_stop_at_the_layer_of_its_key():
    root, nodes = build_tree({A0: LINK, D0: LINK, C2: LINK})
    assert prove(only(nodes, [root]), root, path_in_layer(2, "b")).record is None
    assert prove(only(nodes, [root]), root, path_in_layer(3, "b")).record is None
    with breaks("SYNC-06"):
        prove(only(nodes, [root]), root, A1)


@pytest.mark.parametrize("seed", range(60))
def test_inversion_gives_the_old_root_or_asks_for_more_nodes(seed):
    rng = random.Random(seed)
    records = random_records(rng)
    before, _ = build_tree(records)
    ops = []
    for _ in range(rng.randint(1, 5)):
        path = rng.choice([f"{NOTE}/{rng.randrange(500)}", *rng.choices(list(records) or [A0])])
        prev = records.pop(path, None)
        if not prev or rng.random() < 0.5:
            records[path] = Cid.for_cbor(rng.randbytes(4))
        ops.append(Op(path, records.get(path), prev))
    root, nodes = build_tree(records)

    # The ways to each path and to the gaps on both sides of it are always enough.
    beside = [near for op in ops for near in (op.path, op.path + "\0", just_below(op.path))]
    needed = {cid for path in beside for cid in prove(nodes, root, path).nodes}
    assert invert_ops(only(nodes, needed), root, ops) == before
    for absent in needed:
        try:
            assert invert_ops(only(nodes, needed - {absent}), root, ops) in (before, absent)
        except ProtocolError as problem:
            assert problem.rule == "SYNC-29"


def just_below(path):
    return path[:-1] + chr(ord(path[-1]) - 1) + "\x7f"


def test_inversion_refuses_ops_that_the_tree_contradicts():
    root, nodes = build_tree({A0: LINK})
    for op in (Op(A0, root), Op(B0, LINK), Op(A0, None, LINK)):
        with breaks("SYNC-30"):
            invert_ops(nodes, root, [op])


def test_layer_and_prefix_vectors():
    for case in vectors("mst/key_heights.json"):
        assert layer_of(case["key"]) == case["height"]
    for case in vectors("mst/common_prefix.json"):
        assert shared_prefix_length(case["left"].encode(), case["right"].encode()) == case["len"]


def test_commit_proof_vectors():
    for case in vectors("firehose/commit-proof-fixtures.json"):
        value = Cid.parse(case["leafValue"])
        before, _ = build_tree(dict.fromkeys(case["keys"], value))
        paths = {*case["keys"], *case["adds"]} - set(case["dels"])
        root, nodes = build_tree(dict.fromkeys(paths, value))
        assert (str(before), str(root)) == (case["rootBeforeCommit"], case["rootAfterCommit"])
        ops = [Op(path, value) for path in case["adds"]]
        ops += [Op(path, None, value) for path in case["dels"]]
        assert invert_ops(only(nodes, map(Cid.parse, case["blocksInProof"])), root, ops) == before
