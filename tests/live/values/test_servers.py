"""The checks on values and blobs against real servers, and servers that differ within the rules."""

import gzip
from itertools import count
from urllib.parse import urlencode

import cbor2
import pytest

import atcontract
from atcontract.handwritten.kit.media import png
from atcontract.protocol.car import read_car
from atcontract.protocol.cid import Cid
from tests.live.values.edits import blobs
from tests.rig import Reply, error, fault
from tests.rig.wire import SignedIn

AREAS = ["blob.", "data.", "lexicon.", "syntax."]
NOTE = "com.example.wire.note"
REFERENCE_BREAKS = {
    "blob.reference.invalid": {"size-later"},
    "data.invalid.refused": {"integer", "link", "bytes", "blob"},
    "data.round-trip.edges": {"byte-order-mark"},
    "lexicon.format.datetime": {"impossible"},
}


def broken(report):
    assert not [result.id for result in report.results if result.verdict == "error"]
    assert not report.leftovers
    return {r.id: {each.id for each in r.broken} for r in report.results if r.broken}


class Wire(SignedIn):
    """Plain HTTP as an account, to see a fault without any of the checker's machinery."""

    def put(self, fields, rkey="one", collection=NOTE, **more):
        record = {"$type": collection, **fields}
        place = {"repo": self.did, "collection": collection, "rkey": rkey}
        return self.send("repo.putRecord", {**place, "record": record, **more})

    def stored(self, fields, **more):
        """The block that the server stores for a record, decoded. The record is then deleted."""
        answer = self.put(fields, **more)
        assert answer.status == 200, answer
        proof = self.send("sync.getRecord", did=self.did, collection=NOTE, rkey="one").body
        self.send("repo.deleteRecord", {"repo": self.did, "collection": NOTE, "rkey": "one"})
        return cbor2.loads(read_car(proof).blocks[Cid.parse(answer.json["cid"])])

    def get(self, collection, rkey):
        found = self.send("repo.getRecord", repo=self.did, collection=collection, rkey=rkey)
        return found.json.get("value")


def test_the_reference_has_only_its_known_faults(rig):
    report = rig.run(only=AREAS, mode="lifecycle")
    assert broken(report) == REFERENCE_BREAKS
    unevaluated = [(r.id, e.id) for r in report.results for e in r.expectations if e.held is None]
    # It validates only by the lexicons that it has built in.
    assert unevaluated == [("lexicon.validation.published", "invalid")]


def test_the_references_faults_on_the_wire(rig):
    with rig.under(None):
        wire = Wire(rig.url, rig.new_account())
        for malformed in ({"$link": "not-a-cid"}, {"$bytes": True}, {"$type": "blob", "size": 1}):
            assert wire.stored({"value": malformed})["value"] == malformed
        assert wire.stored({"value": "\ufeffa"})["value"] == "\ufeffa"
        wire.put({"value": "\ufeffa"})
        assert wire.get(NOTE, "one")["value"] == "a"


@pytest.mark.parametrize("disposable", [False, True])
def test_a_supplied_account_is_left_as_it_was(rig, disposable):
    account = rig.new_account()
    wire = Wire(rig.url, account)
    wire.put({"displayName": "Mine"}, "self", "app.bsky.actor.profile")

    def holdings():
        export = wire.send("sync.getRepo", did=account.did).body
        car = read_car(export)
        return cbor2.loads(car.blocks[car.root])["data"], wire.send("sync.listBlobs", did=wire.did)

    before = holdings()
    with rig.under(None):
        report = atcontract.check(
            rig.url,
            only=AREAS,
            mode="mutate",
            identifier=account.handle,
            password=account.password,
            disposable_account=disposable,
        )
        assert holdings() == before
    assert broken(report) == (REFERENCE_BREAKS if disposable else {})
    assert report["blob.upload.round-trip"].verdict == "pass"
    assert report["lexicon.validation.keys"].verdict == ("pass" if disposable else "skip")


async def redirects_to_a_cdn(call):
    location = f"{call.stack.direct_url}{call.path}?{urlencode(call.query)}"
    return Reply(307, headers={"Location": location}) if call.query else None


async def compresses(call):
    reply = await call.success()
    reply.body, reply.headers["Content-Encoding"] = gzip.compress(reply.body, 1), "gzip"


async def takes_only_honest_images(call):
    declared = call.headers.get("Content-Type")
    starts = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8"}
    return None if call.body.startswith(starts.get(declared, b"never")) else error()


async def hangs_up_on_large_files(call):
    if len(call.body) > 2**20:
        call.hang_up()


async def gives_no_status_or_results(call):
    reply = await call.success()
    for optional in ("validationStatus", "results"):
        reply.json.pop(optional, None)


@pytest.mark.parametrize(
    ("handler", "on", "only"),
    [
        (redirects_to_a_cdn, "sync.getBlob", ["blob.upload", "blob.life-cycle", "blob.hosted"]),
        (compresses, "sync.getBlob", ["blob.upload", "blob.hosted"]),
        (
            takes_only_honest_images,
            "repo.uploadBlob",
            ["blob.upload", "blob.life-cycle", "blob.reference.limits"],
        ),
        (hangs_up_on_large_files, "repo.uploadBlob", ["blob.upload"]),
        (
            gives_no_status_or_results,
            ["repo.createRecord", "repo.putRecord", "repo.applyWrites"],
            ["lexicon.validation", "data.round-trip.values"],
        ),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_legal_variation_passes(rig, handler, on, only):
    report = rig.run(fault({}, on=on)(handler), only=only, mode="mutate")
    assert {r.id: r.verdict for r in report.results if r.verdict != "pass"} == {}


@fault({}, on="repo.uploadBlob")
async def never_sniffs(call):
    declared = call.headers.get("Content-Type", "").replace("*/*", "application/octet-stream")
    blob = (await call.success()).json["blob"]
    call.state[blob["ref"]["$link"]] = blob["mimeType"], declared
    blob["mimeType"] = declared


@never_sniffs.also("repo.createRecord")
async def _(call):
    for blob in blobs(call.json):
        blob["mimeType"] = call.state[blob["ref"]["$link"]][0]


@never_sniffs.also("sync.getBlob")
async def _(call):
    reply = await call.success()
    reply.headers["Content-Type"] = call.state[call.query["cid"]][1]


def test_a_server_need_not_sniff(rig):
    assert broken(rig.run(never_sniffs, only=["blob.upload"], mode="mutate")) == {}


def test_an_account_without_blobs_hides_no_check(rig):
    @fault({}, on="sync.listBlobs")
    async def has_none(call):
        if call.query.get("did") == rig.stack.account.did:
            return Reply(200, {"cids": []})

    report = rig.run(has_none, only=["blob.hosted"], mode="mutate")
    assert [result.verdict for result in report.results] == ["pass", "pass"]


def test_writes_lost_at_a_gateway_are_sent_again(rig):
    sent = count()

    @fault({}, on=["repo.*eRecord", "repo.putRecord", "repo.applyWrites"])
    async def flaky(call):
        if (turn := next(sent) % 10) == 0:
            await call.forward()
        return Reply(504, body="Try again") if turn in (0, 5) else None

    only = ["syntax.record-key.", "lexicon.format.identifiers"]
    assert {result.verdict for result in rig.run(flaky, only=only, mode="mutate").results} == {
        "pass"
    }


def test_a_server_that_knows_no_lexicon_is_not_expected_to_validate(rig):
    @fault({}, on=["repo.createRecord", "repo.putRecord", "repo.applyWrites"])
    async def knows_none(call):
        demanded, call.json["validate"] = call.json.get("validate"), False
        return error() if demanded else None

    report = rig.run(knows_none, only=["lexicon.", "blob.reference.limits"], mode="mutate")
    judged = {r.id for r in report.results if r.verdict != "skip"}
    assert judged == {"lexicon.validation.unknown", "lexicon.validation.published"}
    assert broken(report) == {}
    assert "knows the lexicon app.bsky.feed.post" in report["lexicon.validation.known"].reason


def test_the_old_reference(old_reference, tmp_path):
    options = old_reference.options() | {"state_dir": tmp_path}
    assert broken(atcontract.check(old_reference.url, only=AREAS, mode="mutate", **options)) == {
        "blob.reference.invalid": {"size", "size-later"},
        "data.invalid.refused": {"float", "integer", "link", "bytes", "blob", "type", "other-type"},
        "data.round-trip.edges": {"wide-integer"},
        "lexicon.format.datetime": {"valid"},
        "lexicon.validation.keys": {"literal", "tid"},
        "syntax.nsid.valid": {"longest"},
        "syntax.record-key.invalid": {"refused"},
        "syntax.record-key.valid": {"accepted", "longest"},
    }
    wire = Wire(old_reference.url, old_reference.account)
    assert wire.stored({"value": 1.5})["value"] == 1.5
    assert wire.stored({"value": 2**53 + 1})["value"] == 2**53
    assert wire.stored({"$type": f"{NOTE}Other"}, validate=False)["$type"] == f"{NOTE}Other"
    assert wire.put({}, "~").status == wire.put({}, "k" * 512).status == 500
    assert wire.send("repo.uploadBlob", png("wire").data, "image/png").status == 200
    assert wire.send("repo.uploadBlob", b"Some text\n", "text/plain").status == 500


def test_arroba(arroba, tmp_path):
    options = arroba.options() | {"state_dir": tmp_path, "disposable_account": True, "timeout": 3}
    found = broken(atcontract.check(arroba.url, only=AREAS, mode="mutate", **options))
    # Its stream can stall after other checks' writes, so this is not always evaluated.
    found["data.round-trip.values"].discard("firehose")
    assert found == {
        "blob.upload.round-trip": {"accepted"},
        "data.invalid.refused": {"float", "integer", "link", "bytes", "blob", "type", "other-type"},
        "data.round-trip.edges": {"whole-number"},
        "data.round-trip.values": {"cid", "get-record", "list-records", "proof", "export"},
        "lexicon.validation.unknown": {"required"},
        "syntax.nsid.valid": {"longest"},
        "syntax.record-key.valid": {"accepted", "longest"},
    }
    wire = Wire(arroba.url, arroba.account)
    assert isinstance(wire.stored({"value": 123.0}, validate=True)["value"], float)
    assert wire.stored({"value": 2**63})["value"] == 2**63
    assert wire.stored({"value": {"/": str(Cid.for_raw(b""))}})["value"].tag == 42
    assert wire.put({}, "~").status == wire.put({}, "k" * 512).status == 400
