"""Reading a repository: its export, and a record with its proof.

Nothing here judges. A refusal raises Skip and bad data raises ProtocolError, so a check that is
about the data wraps the call in `ctx.verifying`.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from atcontract.client.endpoints import GET_PROOF, GET_RECORD, GET_REPO
from atcontract.client.xrpc import Xrpc
from atcontract.protocol.car import read_car
from atcontract.protocol.cid import Cid
from atcontract.protocol.commit import Commit, read_commit
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.keys import PublicKey
from atcontract.protocol.mst import prove, verify_tree
from atcontract.protocol.repo import Repo, verify_repo
from atcontract.runner.dsl import Exchange, Skip

T = TypeVar("T")
# The limits of an export that is held in memory.
EXPORT_BYTES = 4 * 2**20
EXPORT_RECORDS = 4000
# Valid paths that sort before and after those of any real collection.
OUTER_PATHS = ("a.a.a/atcontract", "zz.zz.zz/atcontract")
_TOO_LARGE = (
    f"needs a repository of at most about {EXPORT_RECORDS:,} records and {EXPORT_BYTES >> 20} MiB "
    "to export: supply a smaller account"
)


async def fetch_export(xrpc: Xrpc, did: str, *, since: str | None = None) -> Exchange:
    """getRepo's answer, which is `.truncated` if it was longer than EXPORT_BYTES."""
    params = {"did": did, "since": since}
    return await xrpc.query(GET_REPO, params, max_body=EXPORT_BYTES, truncate=True)


async def fetch_whole(xrpc: Xrpc, did: str, *, known_paths: list[str] | None = None) -> Exchange:
    """Skips if the export is large. With `known_paths`, that is estimated before asking for it."""
    if known_paths is not None and await estimate_size(xrpc, did, known_paths) > EXPORT_RECORDS:
        raise Skip(_TOO_LARGE)
    if (export := (await fetch_export(xrpc, did)).require()).truncated:
        raise Skip(_TOO_LARGE)
    return export


async def read_export(xrpc: Xrpc, did: str, *, key: PublicKey | None = None) -> Repo:
    """A whole, verified export. With no `key` the signature is let be."""
    return verify_repo((await fetch_whole(xrpc, did)).body, key=key, did=did)


@dataclass(frozen=True)
class Proven:
    """What a proof shows. `cid` is None where it shows that the path is empty."""

    commit: Commit
    cid: Cid | None


async def get_record(
    xrpc: Xrpc, repo: str, path: str, cid: object = None, *, audited: bool = True
) -> Exchange:
    collection, _, rkey = path.partition("/")
    params = {"repo": repo, "collection": collection, "rkey": rkey, "cid": cid and str(cid)}
    return await xrpc.query(GET_RECORD, params, audited=audited)


async def fetch_proof(xrpc: Xrpc, did: str, path: str) -> Exchange:
    collection, _, rkey = path.partition("/")
    params = {"did": did, "collection": collection, "rkey": rkey}
    return await xrpc.query(GET_PROOF, params)


def open_proof(body: bytes, did: str, path: str) -> Proven:
    car = read_car(body)
    commit = read_commit(car, did=did)
    cid = prove(car.blocks, commit.data, path).record
    if cid and cid not in car.blocks:
        raise ProtocolError("SYNC-06", f"the proof lacks the block of {path} ({cid})")
    return Proven(commit, cid)


async def read_proof(xrpc: Xrpc, did: str, path: str) -> Proven:
    """The record at `collection/rkey` as the signed tree has it, at a cost of one small request."""
    return open_proof((await fetch_proof(xrpc, did, path)).require().body, did, path)


async def estimate_size(xrpc: Xrpc, did: str, known_paths: Iterable[str]) -> int:
    """About how many records a repository has, at the cost of a few proofs."""
    paths = dict.fromkeys([*OUTER_PATHS, *known_paths])
    return estimate_records(await asyncio.gather(*(fetch_proof(xrpc, did, p) for p in paths)))


def estimate_records(proofs: Iterable[Exchange]) -> int:
    """Each layer of a tree holds a quarter of the one below, so the layers of the subtrees that
    proofs leave closed tell its size. With no readable proof, the estimate is 0."""
    blocks: dict[Cid, bytes] = {}
    estimate = 0
    for proof in proofs:
        with suppress(ProtocolError):
            car = read_car(proof.body)
            blocks.update(car.blocks)
            tree = verify_tree(blocks, read_commit(car).data, partial=True)
            closed = sum(4 ** ((subtree.layer or 0) + 1) for subtree in tree.missing)
            estimate = len(tree.records) + closed
    return estimate


def path_of(uri: object, *authorities: str | None) -> str:
    """A record's `collection/rkey`. A URI that is not under one of `authorities` stays whole."""
    authority, _, path = str(uri).removeprefix("at://").partition("/")
    return path if str(uri).startswith("at://") and authority in authorities else str(uri)


def field_of(item: object, name: str) -> Any:
    return item.get(name) if isinstance(item, dict) else None


def items_of(value: object, kind: type[T]) -> list[T]:
    return [item for item in value if isinstance(item, kind)] if isinstance(value, list) else []
