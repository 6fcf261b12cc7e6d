"""The repository checks against real servers: what they find, and that it is really there."""

import pytest

import atcontract
from tests.rig import others
from tests.rig.outcome import broken
from tests.rig.wire import SignedIn

COLLECTION = "com.example.wire.note"
REFERENCE_FAULTS = {
    ("repo.batch.shared-blocks", "moved"),
    ("repo.batch.shared-blocks", "exchanged"),
    ("repo.create.occupied-key", "client-error"),
    ("repo.export.since", "moved"),
    ("repo.read.by-handle", "any-case"),
    ("repo.write.by-handle", "any-case"),
}


def findings(report):
    assert not report.leftovers
    return broken(report)


def skipped(report):
    return {result.id for result in report.results if result.verdict == "skip"}


class Wire(SignedIn):
    """One account on a server, with none of the checker's own code in between."""

    def write(self, method, rkey, text=None):
        record = {"record": {"$type": COLLECTION, "text": text}} if text else {}
        place = {"repo": self.did, "collection": COLLECTION, "rkey": rkey}
        return self.send(f"repo.{method}", place | record).status

    def page(self, **params):
        return self.send("repo.listRecords", repo=self.did, collection=COLLECTION, **params).json

    def texts(self, **params):
        return [record["value"]["text"] for record in self.page(**params)["records"]]


def test_reference_has_only_its_known_faults(rig):
    report = rig.run(only=["repo."], mode="mutate")
    assert findings(report) == REFERENCE_FAULTS
    assert not skipped(report)


def test_reference_read_only(rig):
    assert findings(rig.run(only=["repo."])) == {("repo.read.by-handle", "any-case")}


def test_reference_loses_records_whose_values_a_batch_exchanges(rig):
    with rig.under(None):
        wire = Wire(rig.url, rig.new_account())
        assert [wire.write("createRecord", key, key) for key in "ab"] == [200, 200]
        update = {"$type": "com.atproto.repo.applyWrites#update", "collection": COLLECTION}
        writes = [
            update | {"rkey": key, "value": {"$type": COLLECTION, "text": text}}
            for key, text in ("ab", "ba")
        ]
        assert wire.send("repo.applyWrites", {"repo": wire.did, "writes": writes}).status == 200
        assert wire.texts() == []


def test_old_reference_has_the_same_faults(old_reference):
    options = old_reference.options()
    report = atcontract.check(old_reference.url, only=["repo."], mode="mutate", **options)
    assert findings(report) == REFERENCE_FAULTS


@pytest.fixture(scope="module")
def arroba():
    """One of this module's own, as its faults leave records behind."""
    with others.arroba() as running:
        yield running


def test_arroba_faults_are_found(arroba):
    options = arroba.options() | {"disposable_account": True, "skip": ["repo.model."]}
    assert findings(atcontract.check(arroba.url, only=["repo."], mode="mutate", **options)) >= {
        ("repo.create.occupied-key", "refused"),
        ("repo.delete.gone", "accepted"),
        ("repo.export.since", "only-newer"),
        ("repo.export.valid", "media-type"),
        ("repo.list.complete", "complete"),
        ("repo.list.pages", "follows"),
        ("repo.list.pages", "boolean"),
        ("repo.proof.valid", "absence-proved"),
        ("repo.swap.commit", "current"),
    }


def test_arroba_faults_are_on_the_wire(arroba):
    wire = Wire(arroba.url, arroba.account)
    writes = [("a", "first"), ("a", "overwritten"), ("b", "second"), ("c", "third")]
    assert [wire.write("createRecord", *write) for write in writes] == [200] * 4
    assert wire.texts(limit=2) == ["overwritten", "second"]
    assert wire.texts(limit=2, cursor=wire.page(limit=2)["cursor"]) == ["second", "third"]
    assert wire.page(reverse="true")["error"] == "InvalidRequest"

    rev = wire.send("sync.getLatestCommit", did=wire.did).json["rev"]
    diff = wire.send("sync.getRepo", did=wire.did, since=rev)
    assert diff.media_type == "text/html"
    assert b"third" in diff.body

    assert wire.write("deleteRecord", "c") == 400
    assert wire.texts() == ["overwritten", "second"]
