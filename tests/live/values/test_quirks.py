"""Faults that real servers have, each of which must not be taken for a second one."""

from atcontract.results.finding_keys import cause_of
from tests.live.runner.declare import supplied
from tests.rig import Reply, error, fault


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


def test_what_a_server_never_made_is_no_leftover(rig):
    @fault({}, on="server.createAppPassword")
    async def crashes(call):
        return error(500, "InternalServerError")

    @crashes.also("server.revokeAppPassword")
    async def knows_no_such_password(call):
        return error()

    @crashes.also("server.createInviteCode")
    async def has_no_invites(call):
        return error(501, "MethodNotImplemented")

    only = [f"contract.com.atproto.server.create{name}" for name in ("AppPassword", "InviteCode")]
    options = supplied(rig.new_account(), disposable_account=True, skip=f"{only[1]}s")
    report = rig.run(crashes, only=only, **options)
    assert report[only[0]].verdict != "pass" and report.leftovers == []


def test_a_collection_that_a_faulty_write_made_is_not_the_exports_finding(rig):
    @fault({}, on="repo.describeRepo")
    async def lists_what_failed_writes_named(call):
        (await call.success()).json["collections"].append("not an nsid")

    options = supplied(rig.new_account(), disposable_account=True)
    report = rig.run(lists_what_failed_writes_named, only="repo.export.valid", **options)
    assert report["repo.export.valid"]["described"].held


def test_a_handler_that_panics_on_one_variant_is_a_finding_and_no_error(rig):
    @fault({}, on="repo.listRecords")
    async def panics_on_a_limit_of_zero(call):
        if call.query.get("limit") == "0":
            call.hang_up()

    id = "contract.com.atproto.repo.listRecords"
    result = rig.run(panics_on_a_limit_of_zero, only=id)[id]
    assert result.verdict == "warn"
    assert [each.note for each in result["no-server-error"].findings] == ["below-minimum.limit"]


def test_what_an_accepted_invalid_request_returns_is_no_second_finding(rig):
    @fault({}, on="repo.listRecords")
    async def takes_any_collection(call):
        if " " in call.query.get("collection", ""):
            return Reply(200, {"records": [{"uri": "at://not an nsid"}]})

    id = "contract.com.atproto.repo.listRecords"
    result = rig.run(takes_any_collection, only=id)[id]
    assert result["bad-format.collection"].held is False and result["output"].held


def test_a_cause_does_not_depend_on_how_many_items_share_a_problem():
    def cause(count):
        problems = (f"records[{index}].uri: must be a valid at-uri" for index in range(count))
        return cause_of(None, None, "; ".join(problems))

    assert cause(1) == cause(2) == cause(20) != cause_of(None, None, "cursor: must be a string")
