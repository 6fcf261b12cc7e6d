"""An account's owner goes on using it during a run: no verdict changes, and little is spent."""

from collections import Counter
from itertools import count

from atcontract.handwritten.kit.media import png
from tests.live.values.edits import writes
from tests.rig import fault
from tests.rig.outcome import broken
from tests.rig.wire import SignedIn

READS = ["repo.", "blob.", "syntax."]
AREAS = [*READS, "data.", "lexicon.", "interop.", "firehose.", "load.", "integration."]
POINTS = {
    "create": 3,
    "update": 2,
    "delete": 1,
    "createRecord": 3,
    "putRecord": 2,
    "deleteRecord": 1,
}


def busy_owner(rig, account, every):
    """Before every so many requests, the owner posts a picture and deletes an earlier post."""
    wire, requests, posted = SignedIn(rig.stack.direct_url, account), count(), []
    collection = wire.send("repo.describeRepo", repo=wire.did).json["collections"][0]
    place = {"repo": wire.did, "collection": collection, "validate": False}

    async def handler(call):
        if (number := next(requests)) % every:
            return
        blob = wire.send("repo.uploadBlob", png(str(number)).data, "image/png").json["blob"]
        record = {"$type": collection, "picture": blob}
        posted.append(wire.send("repo.createRecord", place | {"record": record}).json["uri"])
        if len(posted) > 2:
            wire.send("repo.deleteRecord", place | {"rkey": posted.pop(0).rpartition("/")[2]})

    return handler


def named(did):
    return {"target": did, "local": None}


def verdicts(report):
    return {result.id: result.verdict for result in report.results}


def test_a_busy_owner_changes_no_verdict(rig):
    quiet = rig.run(only=READS, **named(rig.stack.account.did))
    account = rig.new_account()
    busy = fault({}, on="/xrpc/*")(busy_owner(rig, account, every=5))
    report = rig.run(busy, only=READS, **named(account.did))
    assert broken(report) == broken(quiet)
    assert verdicts(report) == verdicts(quiet)


def test_a_record_that_lasts_is_chosen_over_those_that_come_and_go(rig):
    account = rig.new_account()
    busy = fault({}, on="/xrpc/*")(busy_owner(rig, account, every=1))
    assert rig.run(busy, only="repo.get.absent", **named(account.did)).counts["pass"] == 1


def test_a_stale_export_is_found_though_the_owner_is_busy(rig):
    account = rig.new_account()
    stale = SignedIn(rig.url, account).send("sync.getRepo", did=account.did).body

    @fault({}, on="sync.getRepo")
    async def cached(call):
        (await call.success()).body = stale

    cached.also("/xrpc/*")(busy_owner(rig, account, every=2))
    report = rig.run(cached, only=["repo.export.valid"], **named(account.did))
    assert ("repo.export.valid", "current") in broken(report)


def test_an_owner_who_deactivates_fails_nothing(rig):
    account = rig.new_account()
    wire, requests = SignedIn(rig.stack.direct_url, account), count()

    @fault({}, on="repo.listRecords")
    async def leaves(call):
        if next(requests) == 4:
            wire.send("server.deactivateAccount", {})

    assert not broken(rig.run(leaves, only=READS, **named(account.did)))


def test_a_supplied_account_gets_a_light_run(rig):
    account, spent, longest = rig.new_account(), Counter(), []

    @fault({}, on=[f"repo.{name}" for name in ("*eRecord", "putRecord", "applyWrites")])
    async def counted(call):
        for write in writes(call) if call.json else ():
            spent["points"] += POINTS[write.get("$type", "").partition("#")[2] or call.nsid[17:]]
        longest.append(len(call.body))
        spent["commits"] += "commit" in (await call.success()).json

    supplied = {"identifier": account.did, "password": account.password, "admin_password": None}
    report = rig.run(counted, only=AREAS, mode="mutate", **supplied)
    # The rest is for the checks of other areas, and for seeding a server that has nothing to read.
    assert spent["points"] <= 98 and spent["commits"] <= 36, spent
    assert max(longest) < 4096 and not report.leftovers
    passed = {id for id, verdict in verdicts(report).items() if verdict == "pass"}
    assert passed >= {
        *(f"repo.{id}" for id in ("create.stored", "put.upsert", "delete.gone", "batch.applied")),
        "repo.commit.signed",
        *(
            f"blob.{id}"
            for id in ("upload.round-trip", "life-cycle.publication", "life-cycle.removal")
        ),
        *(f"firehose.{id}" for id in ("write.delivered", "cursor.catches-up", "commit.inversion")),
    }
    for id in ("syntax.record-key.valid", "repo.list.complete", "firehose.write.racing"):
        assert report[id].verdict == "skip" and "--disposable-account" in report[id].reason
