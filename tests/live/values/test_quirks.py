"""Faults that real servers have, each of which must not be taken for a second one."""

from tests.live.runner.declare import supplied
from tests.rig import error, fault


def test_a_cursor_that_is_a_number_is_only_the_contracts_finding(rig):
    cursors = [None]

    @fault({}, on="sync.listBlobs")
    async def numbers_its_cursors(call):
        if (given := call.query.get("cursor", "")).isdecimal():
            call.query["cursor"] = cursors[int(given)]
        reply = await call.success()
        if cursor := reply.json.get("cursor"):
            reply.json["cursor"] = len(cursors)
            cursors.append(cursor)

    contract = "contract.com.atproto.sync.listBlobs"
    report = rig.run(numbers_its_cursors, only=["blob.list.pages", contract], mode="mutate")
    assert report["blob.list.pages"]["complete"].held
    assert report[contract]["output"].held is False


def test_a_record_that_is_gone_is_no_leftover_where_getrecord_cannot_say_so(rig):
    @fault({}, on="repo.getRecord")
    async def sends_the_absent_to_an_appview(call):
        found = await call.xrpc("repo.getRecord", **call.query)
        return None if found.ok else error(401, "AuthMissing")

    @sends_the_absent_to_an_appview.also("repo.applyWrites")
    async def has_no_batches(call):
        return error()

    @sends_the_absent_to_an_appview.also("repo.deleteRecord")
    async def deletes_and_refuses(call):
        await call.success()
        return error()

    options = supplied(rig.new_account())
    report = rig.run(sends_the_absent_to_an_appview, only="repo.put.upsert", **options)
    assert report["repo.put.upsert"].verdict == "pass" and report.leftovers == []
