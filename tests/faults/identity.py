"""Faults of DID documents and handles."""

import base58
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from atcontract.protocol.keys import PrivateKey
from tests.rig import Reply, error, fault

DID, SERVICE = "identity.did.resolves", "identity.document.service"
KEY, CLAIM = "identity.document.key", "identity.document.handle"
HANDLE, LOOKUP = "identity.handle.resolves", "identity.handle.lookup"
EXTERNAL = "identity.handle.external"
WELL_KNOWN = "/.well-known/atproto-did"
# The stack's DNS server repeats the well-known answer as a TXT record.
NO_DNS = {"dns_server": None}


def in_legacy_form(key):
    """The fields of a verification method from before Multikey."""
    curve, name = (ec.SECP256K1(), "k1") if key.curve == "k256" else (ec.SECP256R1(), "r1")
    loaded = ec.EllipticCurvePublicKey.from_encoded_point(curve, key.point)
    point = loaded.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    multibase = "z" + base58.b58encode(point).decode()
    return {"type": f"EcdsaSecp256{name}VerificationKey2019", "publicKeyMultibase": multibase}


def published(name, trips, section, **fields):
    """The directory's document with fields changed in the first entry of a section."""

    async def handler(call):
        document = (await call.success()).json
        (document[section][0] if section else document).update(fields)

    declared = fault(trips, on="plc")(handler)
    declared.name = f"identity-{name}"
    return declared


DOCUMENTS = [
    published("someone_elses_document", {DID: "found"}, None, id="did:web:example.com"),
    published("service_type_misspelt", {SERVICE: "listed"}, "service", type="AtprotoPDS"),
    published("endpoint_without_scheme", {SERVICE: "listed"}, "service", serviceEndpoint="a.test"),
    published(
        "endpoint_elsewhere",
        {SERVICE: ["still-here", "bare"], "identity.document.current": "same"},
        "service",
        serviceEndpoint="https://old.example.com/xrpc",
    ),
    published("key_not_ours", {KEY: "listed"}, "verificationMethod", controller="did:web:a.test"),
    published(
        "multikey_called_legacy",
        {KEY: "encoding"},
        "verificationMethod",
        type="EcdsaSecp256k1VerificationKey2019",
    ),
    published(
        "legacy_key_called_multikey",
        {KEY: "encoding"},
        "verificationMethod",
        publicKeyMultibase=in_legacy_form(PrivateKey.generate().public_key)["publicKeyMultibase"],
    ),
    published(
        "key_rotated_away",
        {KEY: "signs"},
        "verificationMethod",
        type="Multikey",
        publicKeyMultibase=PrivateKey.generate().public_key.multikey,
    ),
    published(
        "old_handle_first", {CLAIM: "claimed"}, None, alsoKnownAs=["at://a.test", "at://alice.test"]
    ),
    published("handle_without_scheme", {CLAIM: "claimed"}, None, alsoKnownAs=["alice.test"]),
    published("handle_as_typed", {CLAIM: "lowercase"}, None, alsoKnownAs=["at://Alice.test"]),
]


@fault({DID: "found"}, on="plc")
async def did_never_registered(call):
    return Reply(404, {"message": "DID not registered"})


@fault({DID: "method"}, on="sync.listRepos")
async def did_web_with_a_path(call):
    for repo in (await call.success()).json["repos"]:
        repo["did"] = "did:web:pds.test:user:alice"


@fault({CLAIM: "flagged"}, on="repo.describeRepo")
async def handle_always_called_correct(call):
    (await call.success()).json["didDoc"]["alsoKnownAs"] = []


@fault({HANDLE: "confirmed"}, on=WELL_KNOWN, bug="FB-50")
async def well_known_for_the_servers_own_name_only(call):
    if not call.headers["Host"].startswith("localhost"):
        return Reply(404, body=b"Not found")


@fault({HANDLE: ["confirmed", "well-known"]}, on=WELL_KNOWN, options=NO_DNS)
async def well_known_as_json(call):
    return Reply(200, (await call.success()).body.decode())


@fault({HANDLE: "plain"}, on=WELL_KNOWN, options=NO_DNS)
async def well_known_with_a_newline(call):
    (await call.success()).body += b"\n"


@fault({HANDLE: ["confirmed", "one-record", "methods-agree"]}, on=WELL_KNOWN)
async def handle_of_a_former_did(call):
    (await call.success()).body = "did:web:former.example.com"


@fault({LOOKUP: "any-case"}, on="identity.resolveHandle")
async def handles_compared_exactly(call):
    if not call.query.get("handle", "").islower():
        return error(400, "HandleNotFound")


@fault({LOOKUP: "unknown"}, on="identity.resolveHandle")
async def every_handle_is_the_only_account(call):
    return Reply(200, {"did": call.stack.account.did})


@fault({LOOKUP: "own"}, on="identity.resolveHandle")
async def own_handles_looked_up_outside(call):
    return error(400, "HandleNotFound")


def _resolves_only(method):
    """The check asks about its HTTPS handle first."""

    async def handler(call):
        handle = call.query.get("handle")
        is_https = handle and call.state.setdefault("first", handle) == handle
        if is_https != (method == "https"):
            return error(400, "HandleNotFound")

    declared = fault(
        {EXTERNAL: "by-dns" if method == "https" else "by-https"}, on="identity.resolveHandle"
    )(handler)
    declared.name = f"identity-resolves_by_{method}_only"
    return declared


ONE_METHOD = [_resolves_only("https"), _resolves_only("dns")]


@fault({EXTERNAL: "ambiguous"}, on="identity.resolveHandle")
async def first_txt_record_wins(call):
    if not (await call.forward()).ok:
        return Reply(200, {"did": "did:web:someone.example.com"})


@fault({"identity.handle.lapsed": "described"}, on="repo.describeRepo", bug="FB-49")
async def description_needs_the_handle_to_resolve(call):
    handle = (await call.success()).json["handle"]
    if not handle.endswith(".test"):
        return error(500, "InternalServerError")


@fault({LOOKUP: "unknown-error"}, on="identity.resolveHandle", bug="FB-62")
async def free_handle_is_an_invalid_request(call):
    if not (await call.forward()).ok:
        return error(400, "InvalidRequest", "Unable to resolve handle")


@fault({"account.signup.announced": ["points-here", "key-listed"]}, on="plc")
async def new_documents_are_wrong(call):
    document = (await call.success()).json
    if "service" in document:
        document["service"][0]["serviceEndpoint"] = "https://pds.example.com"
        document["verificationMethod"][0]["controller"] = "did:web:pds.example.com"
