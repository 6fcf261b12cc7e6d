"""The signed commit at the top of a repository."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from atcontract.protocol import cbor
from atcontract.protocol.car import Car
from atcontract.protocol.cid import Cid
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.syntax import is_did, is_tid

if TYPE_CHECKING:
    from atcontract.protocol.keys import PrivateKey, PublicKey


@dataclass(frozen=True, slots=True)
class Commit:
    """A commit whose fields are well formed. Its signature is checked separately."""

    cid: Cid
    did: str
    rev: str
    data: Cid
    prev: Cid | None
    sig: bytes
    unsigned: bytes
    """What the signature covers: every field but `sig`, unknown ones too."""

    def verify_signature(self, key: "PublicKey") -> None:
        """Check REPO-08 and CRYPTO-01."""
        try:
            key.verify(self.unsigned, self.sig)
        except ProtocolError as problem:
            raise problem.within(f"commit {self.cid}") from None


def read_commit(car: Car, *, did: str | None = None) -> Commit:
    """The commit that a CAR's first root names, checked for REPO-02 to 07, 18 and 22."""
    root = car.root
    if not root.is_blessed_cbor:
        raise ProtocolError("REPO-18", f"the root {root} is not dag-cbor with SHA-256")
    if root not in car.blocks:
        raise ProtocolError("REPO-23", f"commit {root}, the CAR's root, is missing")
    try:
        fields = cbor.decode(car.blocks[root])
        _check_fields(fields)
    except ProtocolError as problem:
        raise problem.within(f"commit {root}") from None
    if did is not None and fields["did"] != did:
        raise ProtocolError("REPO-02", f"commit {root} belongs to {fields['did']}, not {did}")
    sig = fields.pop("sig")
    return Commit(
        root, fields["did"], fields["rev"], fields["data"], fields["prev"], sig, cbor.encode(fields)
    )


def sign_commit(did: str, data: Cid, rev: str, key: "PrivateKey") -> bytes:
    """The block of a new commit."""
    fields = {"did": did, "version": 3, "data": data, "rev": rev, "prev": None}
    return cbor.encode({**fields, "sig": key.sign(cbor.encode(fields))})


def _check_fields(fields: Any) -> None:
    if not isinstance(fields, dict):
        raise ProtocolError("REPO-22", "the block is not a commit")
    # A version 1 commit is only a signature and a link to an object that has the other fields.
    version = 1 if fields.keys() == {"root", "sig"} else fields.get("version")
    if type(version) is int and version in (1, 2):
        raise ProtocolError(
            "REPO-03",
            f"this is a version {version} repository, an older format; the current version is 3",
        )
    if not fields.keys() & {"did", "rev", "sig", "data"}:
        raise ProtocolError("REPO-22", "the block is not a commit")
    did, rev, data, prev, sig = map(fields.get, ("did", "rev", "data", "prev", "sig"))
    if not isinstance(did, str) or not is_did(did):
        raise ProtocolError("REPO-02", "did is not a DID")
    if version != 3:
        raise ProtocolError("REPO-03", "version is not the integer 3")
    if not isinstance(data, Cid):
        raise ProtocolError("REPO-04", "data is not a link")
    if not isinstance(rev, str) or not is_tid(rev):
        raise ProtocolError("REPO-05", "rev is not a TID")
    if "prev" not in fields or not isinstance(prev, Cid | None):
        raise ProtocolError("REPO-06", "prev must be present, as null or a link")
    if not isinstance(sig, bytes) or len(sig) != 64:
        raise ProtocolError("REPO-07", "sig is not the 64 raw bytes of r and s")
    for link in (data, prev):
        if link and not link.is_blessed_cbor:
            raise ProtocolError("REPO-18", f"the link {link} is not dag-cbor with SHA-256")
