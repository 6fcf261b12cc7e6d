"""A repository's size is told from its proofs, and decides whether it is exported."""

import pytest

from atcontract.client.exchange import Exchange, Request
from atcontract.handwritten.kit import exports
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
EXPORT = "repo.export.valid"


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


def looking_large(rig, records):
    """The seeded account's proofs are those of a large tree. Its exports are counted."""
    proof = proofs_of(range(records))[0]

    @fault({}, on=["sync.getRecord", "sync.getRepo"])
    async def large(call):
        if call.nsid.endswith("getRepo"):
            large.exported.extend(call.query.getall("did", []))
        elif call.query.get("did") == rig.stack.account.did:
            return Reply(200, body=proof)

    large.exported = []
    return large


def test_a_smaller_account_is_preferred(rig):
    small, large = rig.new_account(), looking_large(rig, 30_000)
    assert rig.run(large, only=[EXPORT])[EXPORT].verdict == "pass"
    assert large.exported == [small.did]


def test_only_a_named_account_is_exported_whatever_its_size(rig, monkeypatch):
    monkeypatch.setattr(exports, "PICKED_RECORDS", 5000)
    large = looking_large(rig, 30_000)
    result = rig.run(large, only=[EXPORT])[EXPORT]
    assert (result.verdict, large.exported) == ("skip", [])
    assert "name the account" in result.reason
    assert (
        rig.run(large, only=[EXPORT], target=rig.stack.account.did, local=None)[EXPORT].verdict
        == "pass"
    )


def padded(edit):
    """An export of some megabytes, with its own blocks in the middle."""

    @fault({}, on="sync.getRepo")
    async def handler(call):
        reply = await call.success()
        padding = [bytes([number]) * 2**19 for number in range(12)]
        blocks = [(Cid.for_cbor(block), block) for block in padding]
        blocks[9:9] = reply.car.blocks.items()
        reply.body = write_car(reply.car.roots, blocks)
        edit(reply)

    return handler


@pytest.mark.parametrize(
    ("edit", "verdict"),
    [
        (lambda reply: None, "pass"),
        (lambda reply: setattr(reply, "body", reply.body[: len(reply.body) // 2]), "fail"),
        (lambda reply: setattr(reply, "cut_after", len(reply.body) // 2), "error"),
    ],
    ids=["whole", "half", "broken off"],
)
def test_a_large_export_passes_only_whole(rig, edit, verdict):
    assert rig.run(padded(edit), only=[EXPORT])[EXPORT].verdict == verdict


def test_an_export_past_the_limit_passes_no_requirement(rig, monkeypatch):
    monkeypatch.setattr(exports, "PICKED_BYTES", 2**20)
    report = rig.run(padded(lambda reply: None), only=[EXPORT, "repo.proof.valid"])
    assert report[EXPORT].verdict == "skip" and "over 1 MiB" in report[EXPORT].reason
    held = {cite for r in report.results for e in r.expectations if e.held for cite in e.cites}
    assert "REPO-11" in held and not held & {"REPO-17", "REPO-23"}
