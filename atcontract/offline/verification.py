"""Verifying one export."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from atcontract.offline.export import File, read_export
from atcontract.protocol.car import Car
from atcontract.protocol.commit import Commit, read_commit
from atcontract.protocol.errors import InputError, ProtocolError
from atcontract.protocol.keys import PublicKey
from atcontract.protocol.limits import LimitError
from atcontract.protocol.mst import walk
from atcontract.protocol.records import record_problems

MAX_PROBLEMS = 100


@dataclass(slots=True)
class Verification:
    """What verifying an export found."""

    commit: Commit | None = None
    signature: Literal["valid", "invalid", "unchecked"] = "unchecked"
    records: int | None = None
    """None if a problem ended the work before every record was seen."""
    problems: list[ProtocolError] = field(default_factory=list)

    @property
    def valid(self) -> bool:
        """No rule that was checked is broken. See `signature` for whether that one was."""
        return not self.problems

    @property
    def past_limits(self) -> bool:
        """The only problems are our own limits, so the export is not known to be wrong."""
        return not self.valid and all(isinstance(each, LimitError) for each in self.problems)

    def to_json(self) -> dict[str, Any]:
        commit = self.commit
        return {
            "format": 1,
            "valid": self.valid,
            "signature": self.signature,
            "did": commit and commit.did,
            "rev": commit and commit.rev,
            "commit": commit and str(commit.cid),
            "data": commit and str(commit.data),
            "records": self.records,
            "problems": [
                {"rule": each.rule, "message": str(each), "limit": isinstance(each, LimitError)}
                for each in self.problems
            ],
        }


def verify_export(file: File, *, key: str | None = None) -> Verification:
    """Check every rule of an export, and its signature if `key` (did:key or Multikey) is given.

    A broken export is a result. Only an unreadable file or key raises `InputError`.
    """
    public_key = None if key is None else _parse_key(key)
    result = Verification()
    try:
        car = read_export(file)
        result.commit = commit = read_commit(car)
        if public_key:
            try:
                commit.verify_signature(public_key)
                result.signature = "valid"
            except ProtocolError as problem:
                result.signature = "invalid"
                result.problems.append(_detached(problem))
        for broken in record_problems(car.blocks, _entries(car, commit, result)):
            result.problems.append(_detached(broken))
            if len(result.problems) == MAX_PROBLEMS:
                break
    except ProtocolError as problem:
        result.problems.append(_detached(problem))
    return result


def _entries(car: Car, commit: Commit, result: Verification) -> Iterator[tuple[bytes, bytes]]:
    """The checked tree's entries. They are counted into `result` at the end."""
    seen = 0
    for _, node in walk(car.blocks, commit.data):
        seen += len(node.keys)
        yield from zip(node.keys, node.values, strict=True)
    result.records = seen


def _detached(problem: ProtocolError) -> ProtocolError:
    """A copy with no traceback, whose frames would keep the whole file in memory."""
    return type(problem)(problem.rule, str(problem))


def _parse_key(text: str) -> PublicKey:
    try:
        return PublicKey.from_multikey(text.strip().removeprefix("did:key:"))
    except ProtocolError as problem:
        raise InputError(
            f"{problem}. Give the account's signing key: a did:key, or the publicKeyMultibase "
            "of #atproto in its DID document."
        ) from None
