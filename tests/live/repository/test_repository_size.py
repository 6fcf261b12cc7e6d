"""A large repository is recognised from its proofs, and its export is never asked for."""

import pytest

from atcontract.client.exchange import Exchange, Request
from atcontract.handwritten.kit.reading import (
    EXPORT_RECORDS,
    OUTER_PATHS,
    estimate_records,
)
from atcontract.handwritten.kit.writer import key_in_layer
from atcontract.protocol.car import write_car
from atcontract.protocol.cid import Cid
from atcontract.protocol.commit import sign_commit
from atcontract.protocol.keys import PrivateKey
from atcontract.protocol.mst import prove
from atcontract.protocol.mst_build import build_tree
from atcontract.protocol.tid import next_tid
from tests.rig import Reply, fault

COLLECTION = "com.example.note"


def proofs_of(rkeys):
    root, nodes = build_tree({f"{COLLECTION}/{rkey}": Cid.for_cbor(b"") for rkey in rkeys})
    commit = sign_commit("did:web:example.com", root, next_tid(), PrivateKey.generate())
    top = {Cid.for_cbor(commit): commit}
    return [
        write_car(top, top | {cid: nodes[cid] for cid in prove(nodes, root, path).nodes})
        for path in OUTER_PATHS
    ]


def estimate(bodies):
    return estimate_records(Exchange(Request("GET", ""), 200, body=body) for body in bodies)


@pytest.mark.parametrize("count", [0, 10, 500, 30_000])
def test_the_estimate_is_near(count):
    assert count / 5 <= estimate(proofs_of(range(count))) <= count * 5


def test_one_high_key_does_not_make_a_small_tree_look_large():
    assert estimate(proofs_of([*range(100), key_in_layer(COLLECTION, 7, "5")])) < EXPORT_RECORDS


def test_unreadable_proofs_are_passed_over():
    proofs = proofs_of(range(100))
    assert estimate([b"", *proofs, b"{}"]) == estimate(proofs)


def test_a_large_repository_is_not_exported(rig):
    proof, exported = proofs_of(range(30_000))[0], []

    @fault({}, on=["sync.getRecord", "sync.getRepo"])
    async def large(call):
        if call.nsid.endswith("getRecord"):
            return Reply(200, body=proof)
        exported.extend(call.query.getall("did", []))
        return None

    result = rig.run(large, only=["repo.export.valid"])["repo.export.valid"]
    assert (result.verdict, exported) == ("skip", [])
    assert "atcontract verify" in result.reason
