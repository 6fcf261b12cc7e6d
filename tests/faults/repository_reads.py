"""Servers that mishandle getRecord, listings and reports of the head."""

from tests.faults.repository_writes import WRONG_CID
from tests.rig import Reply, error, fault, repair

GET, LIST, DESCRIBE = "repo.getRecord", "repo.listRecords", "repo.describeRepo"
REPOS = "sync.listRepos"


async def is_absent(call):
    return (await call.forward()).json.get("error") == "RecordNotFound"


@fault({"repo.get.absent": ["named", "status"]}, on=GET, bug="FB-05")
async def absent_is_404(call):
    if await is_absent(call):
        return error(404, "NotFound")


@fault({"repo.get.absent": "refused"}, on=GET, bug="FB-05")
async def absent_is_something_else(call):
    if await is_absent(call):
        return Reply(200, {"uri": "at://example.com/com.example.other/self", "value": {}})


@fault({"repo.get.absent": "wording"}, on=GET, bug="FB-06")
async def absent_is_worded_differently(call):
    if await is_absent(call):
        call.reply.json["message"] = "No such record"


@fault({"repo.get.present": "version", "repo.put.upsert": "version"}, on=GET)
async def ignores_cid(call):
    call.query.popall("cid", None)


@fault({"repo.get.present": "value"}, on=GET)
async def drops_type(call):
    del (await call.success()).json["value"]["$type"]


@fault({"repo.get.absent": "empty-list"}, on=LIST, bug="FB-04")
async def empty_page_is_null(call):
    reply = await call.success()
    reply.json["records"] = reply.json["records"] or None


@fault({"repo.export.empty": "no-collections"}, on=DESCRIBE, bug="FB-04")
async def no_collections_is_null(call):
    reply = await call.success()
    reply.json["collections"] = reply.json["collections"] or None


@fault({"repo.export.valid": "described"}, on=DESCRIBE)
async def omits_a_collection(call):
    del (await call.success()).json["collections"][-1:]


@fault({"repo.describe.identity": ["did", "key"]}, on=DESCRIBE)
async def document_is_hollow(call):
    (await call.success()).json["didDoc"] = {}


@fault({"repo.list.pages": "value", "repo.create.stored": "list"}, on=LIST, bug="FB-09")
async def wraps_values(call):
    for record in (await call.success()).json["records"]:
        record["value"] = dict(record)


@fault({"repo.list.pages": "uris"}, on=LIST)
async def uris_end_in_a_slash(call):
    for record in (await call.success()).json["records"]:
        record["uri"] += "/"


@fault({"repo.list.pages": "follows", "repo.list.complete": "complete"}, on=LIST, bug="FB-11")
async def cursor_only_after_fifty(call):
    reply = await call.success()
    if len(reply.json["records"]) != 50:
        reply.json.pop("cursor", None)


@fault({"repo.list.pages": "follows", "repo.list.complete": "complete"}, on=LIST, bug="FB-12")
async def cursor_is_a_shared_rev(call):
    if call.query.get("cursor") == "3kaaaaaaaaa22":
        return Reply(200, {"records": []})
    (await call.success()).json["cursor"] = "3kaaaaaaaaa22"


@fault({"repo.list.pages": "follows", "repo.list.complete": "complete"}, on=LIST)
async def reversed_pages_ignore_the_cursor(call):
    if call.query.get("reverse") == "true":
        call.query.popall("cursor", None)


@fault({"repo.list.complete": "complete"}, on=LIST)
async def cursor_is_lowered(call):
    if "cursor" in call.query:
        call.query["cursor"] = call.query["cursor"].lower()


@fault({"repo.list.pages": "reverse", "repo.list.complete": "reverse"}, on=LIST)
async def ignores_reverse(call):
    call.query.popall("reverse", None)


@fault({"repo.list.pages": "reverse", "repo.list.complete": "reverse"}, on=LIST)
async def false_is_true(call):
    if "reverse" in call.query:
        call.query["reverse"] = "true"


@fault({"repo.list.pages": "limit", "repo.list.complete": ["limit", "default-limit"]}, on=LIST)
async def ignores_limit(call):
    call.query["limit"] = "100"


@fault({"repo.list.complete": "ends"}, on=LIST)
async def cursors_never_stop(call):
    (await call.success()).json.setdefault("cursor", call.query.get("cursor"))


@fault({"repo.list.while-deleting": "resumes"}, on=LIST)
async def cursor_is_an_offset(call):
    start, limit = int(call.query.pop("cursor", 0)), int(call.query.get("limit", 50))
    call.query["limit"] = "100"
    records = (await call.success()).json["records"][start : start + limit]
    return Reply(200, {"records": records} | ({"cursor": str(start + limit)} if records else {}))


@fault({"repo.read.by-handle": "handle"}, on=LIST, bug="FB-13")
async def lists_nothing_for_a_handle(call):
    if not call.query.get("repo", "did:").startswith("did:"):
        return Reply(200, {"records": []})


@repair({"repo.read.by-handle": "any-case"}, on=[GET, LIST, DESCRIBE])
async def lowers_handle(call):
    call.query["repo"] = call.query.get("repo", "").lower()


@fault({"repo.list-repos.pages": "ends"}, on=REPOS)
async def repo_cursors_never_stop(call):
    (await call.success()).json.setdefault("cursor", call.query.get("cursor"))


@fault({"repo.list-repos.pages": "follows"}, on=REPOS)
async def repos_ignore_the_cursor(call):
    call.query.popall("cursor", None)


@fault({"repo.list-repos.pages": "follows"}, on=REPOS, mode="mutate")
async def repos_have_no_cursor(call):
    (await call.success()).json.pop("cursor", None)


@fault({"repo.head.agrees": "latest"}, on="sync.getLatestCommit", bug="FB-19")
async def latest_commit_is_unserved(call):
    return error(501, "MethodNotImplemented")


@fault({"repo.head.agrees": "latest", "repo.export.valid": "current"}, on="sync.getLatestCommit")
async def latest_commit_is_another(call):
    (await call.success()).json["cid"] = WRONG_CID


@fault({"repo.commit.reported": "listed"}, on=REPOS)
async def repos_keep_their_first_head(call):
    for repo in (await call.success()).json["repos"]:
        repo |= call.state.setdefault(repo["did"], dict(repo))


@fault({"repo.head.agrees": "status"}, on="sync.getRepoStatus", bug="FB-17")
async def status_rev_is_a_number(call):
    (await call.success()).json["rev"] = "17"


@fault({"repo.list.pages": "boolean"}, on=LIST)
async def booleans_are_numbers(call):
    if "reverse" in call.query:
        return error()


@fault({"repo.get.present": "version-named"}, on="repo.getRecord")
async def other_version_is_a_bad_request(call):
    if "cid" in call.query and not (await call.forward()).ok:
        return error()
