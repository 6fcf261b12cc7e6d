"""Signing keys on k256 and p256, their text forms, and compact low-S signatures."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import (
    decode_dss_signature,
    encode_dss_signature,
)
from cryptography.hazmat.primitives.hashes import SHA256
from libipld import decode_multibase, encode_multibase

from atcontract.protocol.errors import ProtocolError

CurveName = Literal["k256", "p256"]
_DID_KEY = "did:key:"
_ECDSA = ec.ECDSA(SHA256())


class _Curve(NamedTuple):
    group: ec.EllipticCurve
    multicodec: bytes
    jwt_algorithm: str
    legacy_type: str


_CURVES: dict[CurveName, _Curve] = {
    "k256": _Curve(ec.SECP256K1(), b"\xe7\x01", "ES256K", "EcdsaSecp256k1VerificationKey2019"),
    "p256": _Curve(ec.SECP256R1(), b"\x80\x24", "ES256", "EcdsaSecp256r1VerificationKey2019"),
}


@dataclass(frozen=True, slots=True)
class PublicKey:
    """A key that verifies signatures. Reading one from malformed text raises CRYPTO-03."""

    curve: CurveName
    point: bytes
    """Compressed: 33 bytes."""

    @classmethod
    def from_did_key(cls, did_key: str) -> Self:
        if not did_key.startswith(_DID_KEY):
            raise ProtocolError("CRYPTO-03", f"the key does not start with {_DID_KEY}")
        return cls.from_multikey(did_key.removeprefix(_DID_KEY))

    @classmethod
    def from_multikey(cls, multikey: str) -> Self:
        decoded = _decode_multibase(multikey)
        for name, curve in _CURVES.items():
            if decoded.startswith(curve.multicodec) and len(decoded) == 35:
                return cls(name, _compress(_load(name, decoded[2:])))
        raise ProtocolError("CRYPTO-03", "the key is not a compressed k256 or p256 Multikey")

    @classmethod
    def from_multibase(cls, multibase: str) -> Self:
        """Read a `publicKeyMultibase` without its `type`.

        A legacy one is an uncompressed point. It names no curve, but it lies on only one.
        """
        decoded = _decode_multibase(multibase)
        if len(decoded) != 65:
            return cls.from_multikey(multibase)
        for name in _CURVES:
            with suppress(ProtocolError):
                return cls(name, _compress(_load(name, decoded)))
        raise ProtocolError("CRYPTO-03", "the key is not a point on k256 or p256")

    @classmethod
    def from_verification_method(cls, method_type: str, multibase: str) -> Self:
        """Read a DID document's `type` and `publicKeyMultibase`, Multikey or legacy."""
        if method_type == "Multikey":
            return cls.from_multikey(multibase)
        for name, curve in _CURVES.items():
            if method_type == curve.legacy_type:
                return cls(name, _compress(_load(name, _decode_multibase(multibase))))
        raise ProtocolError("CRYPTO-03", "the key's type is neither Multikey nor a legacy type")

    @property
    def multikey(self) -> str:
        return encode_multibase("z", _CURVES[self.curve].multicodec + self.point)

    @property
    def did_key(self) -> str:
        return _DID_KEY + self.multikey

    @property
    def jwt_algorithm(self) -> str:
        return _CURVES[self.curve].jwt_algorithm

    def verify(self, message: bytes, signature: bytes) -> None:
        """Refuse a signature that is malformed (REPO-07), wrong (REPO-08) or high-S (CRYPTO-01)."""
        if (length := len(signature)) != 64:
            raise ProtocolError("REPO-07", f"the signature has {length} bytes, not 64 (r and s)")
        r, s = int.from_bytes(signature[:32]), int.from_bytes(signature[32:])
        try:
            _load(self.curve, self.point).verify(encode_dss_signature(r, s), message, _ECDSA)
        except InvalidSignature:
            raise ProtocolError(
                "REPO-08", f"the signature does not verify under {self.did_key}"
            ) from None
        if s > _CURVES[self.curve].group.group_order // 2:
            raise ProtocolError("CRYPTO-01", "the signature is in high-S form")


class PrivateKey:
    """A key that signs commits, PLC operations and tokens."""

    def __init__(self, curve: CurveName, secret: bytes) -> None:
        self._key = ec.derive_private_key(int.from_bytes(secret), _CURVES[curve].group)
        self.public_key = PublicKey(curve, _compress(self._key.public_key()))

    @classmethod
    def generate(cls, curve: CurveName = "k256") -> Self:
        number = ec.generate_private_key(_CURVES[curve].group).private_numbers().private_value
        return cls(curve, number.to_bytes(32))

    def sign(self, message: bytes, *, high_s: bool = False) -> bytes:
        """Sign the message's SHA-256 digest. `high_s` gives the form that must be refused."""
        r, s = decode_dss_signature(self._key.sign(message, _ECDSA))
        low, high = sorted((s, self._key.curve.group_order - s))
        return r.to_bytes(32) + (high if high_s else low).to_bytes(32)


def _decode_multibase(text: str) -> bytes:
    with suppress(ValueError):
        if text.startswith("z") and len(text) < 128:  # Base 58 takes quadratic time.
            return decode_multibase(text)[1]
    raise ProtocolError("CRYPTO-03", "the key is not z followed by base58btc")


def _load(curve: CurveName, point: bytes) -> ec.EllipticCurvePublicKey:
    try:
        return ec.EllipticCurvePublicKey.from_encoded_point(_CURVES[curve].group, point)
    except ValueError:
        raise ProtocolError("CRYPTO-03", f"the key is not a point on {curve}") from None


def _compress(key: ec.EllipticCurvePublicKey) -> bytes:
    numbers = key.public_numbers()
    return bytes([2 + numbers.y % 2]) + numbers.x.to_bytes(32)
