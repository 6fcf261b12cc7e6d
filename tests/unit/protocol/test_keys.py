import base64

import base58
import pytest

from atcontract.protocol.keys import PrivateKey, PublicKey
from tests.unit.protocol.samples import KEY, breaks, vectors


def multibase(data):
    return "z" + base58.b58encode(data).decode()


@pytest.mark.parametrize("curve", ["k256", "p256"])
def test_only_a_compact_low_s_signature_of_the_message_verifies(curve):
    key = PrivateKey.generate(curve)
    public = PublicKey.from_did_key(key.public_key.did_key)
    for _ in range(10):
        public.verify(b"text", key.sign(b"text"))
        with breaks("CRYPTO-01"):
            public.verify(b"text", key.sign(b"text", high_s=True))
    for wrong in (key.sign(b"other"), KEY.sign(b"text"), bytes(64), b"\xff" * 64):
        with breaks("REPO-08"):
            public.verify(b"text", wrong)
    with breaks("REPO-07"):
        public.verify(b"text", key.sign(b"text") + b"\0")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "z",
        "z0OIl",
        "zé",
        "z" + "1" * 10**6,
        KEY.public_key.multikey + " ",
        multibase(b"\xed\x01" + bytes(33)),
        multibase(b"\xe7\x01\x02" + b"\xff" * 32),
        multibase(KEY.public_key.point),
    ],
    ids=lambda text: text[:12],
)
def test_other_text_is_no_multikey(text):
    with breaks("CRYPTO-03"):
        PublicKey.from_multikey(text)


def test_legacy_keys_are_uncompressed_and_typed():
    generator = bytes.fromhex(
        "0479be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798"
        "483ada7726a3c4655da4fbfc0e1108a8fd17b448a68554199c47d08ffb10d4b8"
    )
    read = PublicKey.from_verification_method
    key = read("EcdsaSecp256k1VerificationKey2019", multibase(generator))
    assert key == PrivateKey("k256", b"\x01").public_key == read("Multikey", key.multikey)
    for other in ("EcdsaSecp256r1VerificationKey2019", "Multikey", "JsonWebKey"):
        with breaks("CRYPTO-03"):
            read(other, multibase(generator))


def test_signature_vectors():
    for case in vectors("crypto/signature-fixtures.json"):
        key = PublicKey.from_did_key(case["publicKeyDid"])
        assert key.jwt_algorithm == case["algorithm"]
        assert key == PublicKey.from_verification_method(
            case["didDocSuite"], case["publicKeyMultibase"]
        )
        signed = [
            base64.b64decode(case[part] + "==") for part in ("messageBase64", "signatureBase64")
        ]
        if case["validSignature"]:
            key.verify(*signed)
        else:
            with breaks("CRYPTO-01" if "high-s" in case["tags"] else "REPO-07"):
                key.verify(*signed)


def test_did_key_vectors():
    for case in vectors("crypto/w3c_didkey_K256.json"):
        key = PrivateKey("k256", bytes.fromhex(case["privateKeyBytesHex"]))
        assert key.public_key.did_key == case["publicDidKey"]
    for case in vectors("crypto/w3c_didkey_P256.json"):
        key = PrivateKey("p256", base58.b58decode(case["privateKeyBytesBase58"]))
        assert key.public_key.did_key == case["publicDidKey"]
