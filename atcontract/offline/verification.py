"""Verifying one export."""

from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from atcontract.offline.export import File, open_export
from atcontract.protocol.commit import Commit, read_commit
from atcontract.protocol.contents import MAX_PROBLEMS, verify_contents
from atcontract.protocol.errors import InputError, ProtocolError
from atcontract.protocol.limits import LimitError

if TYPE_CHECKING:
    from atcontract.protocol.keys import PublicKey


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
    def stopped_early(self) -> bool:
        """There may be more problems than those listed."""
        return self.records is None or len(self.problems) == MAX_PROBLEMS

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
    """Check every rule of an export, and its signature if `key` is given.

    The key is a did:key or a DID document's publicKeyMultibase. A broken export is a result. Only
    an unreadable file or key raises `InputError`.
    """
    public_key = cache(lambda: None if key is None else _parse_key(key))
    result = Verification()
    try:
        with open_export(file, meanwhile=public_key) as (car, mapper):
            result.commit = commit = read_commit(car)
            if signer := public_key():
                try:
                    commit.verify_signature(signer)
                    result.signature = "valid"
                except ProtocolError as problem:
                    result.signature = "invalid"
                    result.problems.append(problem.detached())
            contents = verify_contents(car.blocks, commit.data, map=mapper)
    except ProtocolError as problem:
        public_key()  # An unreadable key is an error, whatever the file holds.
        result.problems.append(problem.detached())
    else:
        result.records = contents.records
        result.problems += contents.problems[: MAX_PROBLEMS - len(result.problems)]
    return result


def _parse_key(text: str) -> "PublicKey":
    from atcontract.protocol.keys import PublicKey  # It takes 11 ms, in which workers can hash.

    try:
        return PublicKey.from_multibase(text.strip().strip("\"'").removeprefix("did:key:"))
    except ProtocolError as problem:
        raise InputError(
            f"{problem}. Give the account's signing key: a did:key, or the publicKeyMultibase "
            "of #atproto in its DID document."
        ) from None
