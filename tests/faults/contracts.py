"""A fault for each kind of variant in the pin, and for each rule about answers."""

import json

from tests.rig import Reply, error, fault

CREATE = "repo.createRecord"
LIST = "repo.listRecords"
APPLY = "repo.applyWrites"
REPORT = "moderation.createReport"


def trips(endpoint, *expectations):
    return {f"contract.com.atproto.{endpoint}": expectations}


def contract_fault(endpoint, *expectations, **details):
    return fault(trips(endpoint, *expectations), on=endpoint, **details)


def fields(call):
    return call.json if isinstance(call.json, dict) else {}


def first_write(call):
    writes = fields(call).get("writes")
    return writes[0] if writes and isinstance(writes, list) and isinstance(writes[0], dict) else {}


# Valid requests that are refused


@contract_fault("sync.getBlocks", "only-required", bug="FB-20")
async def refuses_every_cid(call):
    if "cids" in call.query:
        return error(message="Invalid CID")
    return None


@contract_fault(
    LIST,
    "optional.limit",
    "at-minimum.limit",
    "at-maximum.limit",
    "at-default.limit",
    "boolean.reverse=True",
    "unknown-field.notInTheLexicon",
)
async def refuses_optional_parameters(call):
    if call.query.get("limit") in ("1", "50", "100") or call.query.get("reverse") == "true":
        return error()
    if call.query.keys() - {"repo", "collection", "limit", "cursor", "reverse"}:
        return error(message="Unknown parameter")
    return None


@contract_fault(
    APPLY, "member.writes/0/#update", "at-max-length.writes/0/#create/rkey", mode="mutate"
)
async def lacks_updates_and_long_keys(call):
    write = first_write(call)
    if str(write.get("$type")).endswith("#update") or len(str(write.get("rkey"))) > 256:
        return error()
    return None


@contract_fault("server.createInviteCodes", "optional.forAccounts", mode="mutate")
async def refuses_codes_for_accounts(call):
    if "forAccounts" in fields(call):
        return error()
    return None


@contract_fault(
    REPORT,
    "known-value.reasonType=com.atproto.moderation.defs#reasonSpam",
    "unknown-value.reasonType",
    "unknown-member.subject",
    "at-max-graphemes.reason",
    mode="mutate",
)
async def closes_what_is_open(call):
    report = fields(call)
    if "unlisted" in json.dumps(report.get("subject")):
        return error(500, "InternalServerError")
    if not str(report.get("reasonType")).endswith("#reasonOther"):
        return error()
    if len(str(report.get("reason"))) > 2000:
        return error(message="Code points were counted")
    return None


# Invalid requests that are accepted, or that crash


@contract_fault(
    LIST, "below-minimum.limit", "above-maximum.limit", "wrong-type.limit", "fraction.limit"
)
async def ignores_a_bad_limit(call):
    if call.query.get("limit") not in map(str, range(1, 101)):
        call.query.pop("limit", None)


@contract_fault("sync.getBlocks", "bad-format.cids/0", "missing.cids", bug="FB-03")
async def crashes_on_bad_input(call):
    if (await call.forward()).status == 400:
        return error(500, "InternalServerError")
    return None


@contract_fault(CREATE, "null.rkey", "above-max-length.rkey", "wrong-type.rkey", mode="mutate")
async def drops_a_bad_key(call):
    rkey = fields(call).get("rkey", "")
    if not isinstance(rkey, str) or len(rkey) > 512:
        del call.json["rkey"]


@contract_fault(
    CREATE, "null.swapCommit", "bad-format.swapCommit", "error.InvalidSwap", mode="mutate"
)
async def ignores_the_swap(call):
    fields(call).pop("swapCommit", None)


@contract_fault(APPLY, "untyped.writes/0", "unlisted-member.writes/0", mode="mutate")
async def passes_over_unknown_writes(call):
    if first_write(call) and "applyWrites#" not in first_write(call).get("$type", ""):
        call.json["writes"] = []


@contract_fault(REPORT, "above-max-graphemes.reason", mode="mutate")
async def counts_no_graphemes(call):
    if isinstance(fields(call).get("reason"), str):
        call.json["reason"] = "Shortened"


@contract_fault(CREATE, "wrong-method", "wrong-content-type", mode="mutate")
async def takes_any_method_and_type(call):
    call.method, call.headers["Content-Type"] = "POST", "application/json"


@contract_fault(CREATE, "malformed-json", "missing-body", mode="mutate")
async def crashes_on_an_unreadable_body(call):
    if call.json is None and call.method == "POST":
        return error(500, "InternalServerError")
    return None


@contract_fault("sync.getLatestCommit", "error.RepoNotFound")
async def names_no_declared_error(call):
    if not (await call.forward()).ok:
        call.reply.json["error"] = "InvalidRequest"


# Credentials


@contract_fault("admin.getAccountInfo", "no-credentials", "bad-credentials", mode="mutate")
async def lets_anyone_administer(call):
    return await call.xrpc("admin.getAccountInfo", admin=True, **call.query)


@contract_fault("server.getSession", "bad-credentials", mode="mutate")
async def verifies_no_signature(call):
    claims = call.headers.get("Authorization", "").rpartition(".")[0]
    if claims:
        call.headers["Authorization"] = call.state.setdefault(claims, call.headers["Authorization"])


@contract_fault("server.getSession", "bad-credentials", mode="mutate")
async def crashes_on_a_false_token(call):
    if not (await call.forward()).ok and "Authorization" in call.headers:
        call.reply.status = 500


# Answers


@contract_fault("repo.describeRepo", "output", bug="FB-04")
async def gives_null_for_a_list(call):
    (await call.success()).json["collections"] = None


@contract_fault("server.checkAccountStatus", "output", mode="mutate", bug="FB-54")
async def gives_null_for_a_count(call):
    (await call.success()).json["privateStateValues"] = None


@contract_fault("sync.getLatestCommit", "output", bug="FB-17")
async def gives_a_number_for_a_revision(call):
    (await call.success()).json["rev"] = "1700000000"


@contract_fault("sync.getRepo", "content-type")
async def mislabels_an_archive(call):
    (await call.success()).headers["Content-Type"] = "application/octet-stream"


@contract_fault(LIST, "error-envelope")
async def refuses_in_plain_text(call):
    if not (await call.forward()).ok:
        return Reply(400, body=b"Bad request", headers={"Content-Type": "text/plain"})
    return None


@contract_fault("repo.describeRepo", "only-required", bug="FB-49")
async def crashes_on_a_valid_request(call):
    await call.success()
    return error(500, "InternalServerError")


@contract_fault("admin.getAccountInfo", "answers", mode="mutate")
async def crashes_where_it_may_refuse(call):
    await call.success()
    return error(503, "NotEnoughResources")


@contract_fault("server.describeServer", "no-server-error")
async def crashes_once(call):
    # The first two calls are the run's own, to find the server and see what it serves.
    call.state["calls"] = call.state.get("calls", 0) + 1
    if call.state["calls"] == 3:
        return error(500, "InternalServerError")
    return None


@contract_fault(LIST, "no-server-error")
async def crashes_for_another_caller(call):
    # Only the search for an account to read from asks for ten records.
    if call.query.get("limit") == "10" and not call.state:
        call.state["crashed"] = True
        return error(500, "InternalServerError")
    return None


@contract_fault(LIST, "pagination", bug="FB-11")
async def gives_a_cursor_for_full_pages_only(call):
    page = (await call.success()).json
    if len(page["records"]) != 50:
        page.pop("cursor", None)


@contract_fault(LIST, "pagination")
async def ignores_the_cursor(call):
    call.query.pop("cursor", None)


@contract_fault(LIST, "pagination")
async def skips_an_item_between_pages(call):
    if "cursor" in call.query:
        call.query["cursor"] = (await call.xrpc(LIST, **call.query)).json["cursor"]


# Streams


@contract_fault("sync.subscribeRepos", "wrong-type.cursor")
async def ignores_a_bad_cursor(call):
    if not call.query.get("cursor", "").isdigit():
        call.query["cursor"] = "0"


@contract_fault("sync.subscribeRepos", "optional.cursor")
async def refuses_every_cursor(call):
    if "cursor" in call.query:
        return error()
    return None


@contract_fault("sync.subscribeRepos", "output")
async def leaves_out_the_time(call):
    async for frame in call.frames():
        frame.payload.pop("time", None)
        yield frame
