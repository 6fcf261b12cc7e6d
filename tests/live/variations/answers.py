"""Other legal answers about repositories and blobs."""

from atcontract.protocol.car import write_car
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.mst_node import decode_node, layer_of
from tests.live.variations.play import is_api_answer, on_success, variation
from tests.rig import Archive, Reply, error

WRITES = ["repo.createRecord", "repo.putRecord", "repo.deleteRecord", "repo.applyWrites"]
LISTINGS = {"listRecords": "records", "listBlobs": "cids", "listRepos": "repos"}
ON_LISTINGS = ["repo.listRecords", "sync.listBlobs", "sync.listRepos"]
CURSOR_PREFIX = "after +&/="


def disordered(data):
    """A CAR with its blocks backwards, one of them twice, and one that nothing links to."""
    try:
        car = Archive.read(data)
    except ProtocolError:  # the reference cuts some off, which its profile declares
        return data
    car.add({"surplus": True})
    blocks = list(car.blocks.items())
    return write_car(car.roots, blocks[::-1] + blocks[:1])


@variation(["sync.getRepo", "sync.getRecord", "sync.getBlocks", "sync.getCheckout"])
async def disordered_blocks(call, onward):
    reply = await onward()
    if reply.status == 200 and reply.body:
        reply.body = disordered(reply.body)
    return reply


@variation("sync.getRecord")
async def no_proof_of_absence(call, onward):
    reply = await onward()
    if reply.status == 200 and reply.body:
        path = f"{call.query['collection']}/{call.query['rkey']}"
        if path not in reply.car.tree.records:
            return error(400, "RecordNotFound", "No such record")
    return reply


@variation("sync.getRecord")
async def absence_proved_in_the_keys_layer(call, onward):
    """A key cannot be below its own layer, so the nodes there are left out."""
    reply = await onward()
    if reply.status == 200 and reply.body:
        car, path = Archive.read(reply.body), f"{call.query['collection']}/{call.query['rkey']}"
        tree = car.tree
        keys = {cid: decode_node(car.blocks[cid])[0] for cid in tree.nodes - {tree.root}}
        below = {cid for cid in keys if keys[cid] and layer_of(keys[cid][0]) < layer_of(path)}
        if path not in tree.records:
            kept = [block for block in car.blocks.items() if block[0] not in below]
            reply.body = write_car(car.roots, kept)
    return reply


@variation("repo.putRecord")
async def null_swap_record_means_none(call, onward):
    if isinstance(call.json, dict) and call.json.get("swapRecord", "") is None:
        del call.json["swapRecord"]
    return await onward()


@variation("sync.listRepos")
async def all_repos_on_one_page(call, onward):
    call.query["limit"] = "1000"
    return await onward()


@variation("repo.listRecords")
async def ascending_records(call, onward):
    opposites = {"true": "false", "false": "true"}
    if len(given := call.query.getall("reverse", ["false"])) == 1 and given[0] in opposites:
        call.query["reverse"] = opposites[given[0]]
    return await onward()


@variation("sync.listBlobs")
async def descending_blobs(call, onward):
    reply = await onward()
    if reply.status != 200 or not reply.body:
        return reply
    scope = {name: call.query[name] for name in ("did", "since") if name in call.query}
    every = (await call.xrpc("sync.listBlobs", limit=1000, **scope)).json.get("cids", [])
    cids = [cid for cid in reversed(every) if cid < (call.query.get("cursor") or "~")]
    cids = cids[: int(call.query.get("limit") or 500)]
    return Reply(200, {"cids": cids} | ({"cursor": cids[-1]} if cids else {}))


@variation(ON_LISTINGS)
async def no_cursor_on_the_final_page(call, onward):
    reply = await onward()
    if reply.ok and reply.json and (cursor := reply.json.get("cursor")):
        call.query["cursor"] = cursor
        following = (await onward()).json
        if not following.get(LISTINGS[call.nsid.rpartition(".")[2]]):
            del reply.json["cursor"]
    return reply


@variation(ON_LISTINGS)
async def short_pages(call, onward):
    limit = call.query.get("limit", "50")
    most = 100 if call.nsid.endswith("listRecords") else 1000
    if limit.isdecimal() and 40 < int(limit) <= most:
        call.query["limit"] = "40"
    return await onward()


@variation(ON_LISTINGS)
async def opaque_cursors(call, onward):
    if "cursor" in call.query:
        call.query["cursor"] = call.query["cursor"].removeprefix(CURSOR_PREFIX)
    reply = await onward()
    if reply.ok and reply.json and "cursor" in reply.json:
        reply.json["cursor"] = CURSOR_PREFIX + reply.json["cursor"]
    return reply


@on_success(["/xrpc/com.atproto.*", "/.well-known/oauth-*", "/oauth/par", "/oauth/token"])
def extra_fields(body, call):
    lists = (body.get(name) for name in ("records", "repos", "results", "passwords"))
    for each in [body, *(item for items in lists for item in items or ())]:
        each["servedBy"] = {"node": 7}


@variation("/xrpc/com.atproto.*")
async def empty_object_for_no_output(call, onward):
    reply = await onward()
    if reply.status == 200 and call.method == "POST" and not reply.body:
        return Reply(200, {}, headers=reply.headers)
    return reply


@on_success(WRITES)
def bare_write_answers(body, call):
    for each in [body, *body.get("results", ())]:
        each.pop("validationStatus", None)
    body.pop("commit", None)


@on_success(["repo.applyWrites", "repo.getRecord", "sync.getRepoStatus", "sync.listRepos"])
def no_optional_fields(body, call):
    for name in ("results", "cid", "rev", "status"):
        body.pop(name, None)
    for repo in body.get("repos", ()):
        repo.pop("status", None)
        if repo.get("active"):
            del repo["active"]


@on_success("sync.getRepoStatus")
def throttled_but_active(body, call):
    if body["active"]:
        body["status"] = "throttled"


@on_success(["repo.getRecord", "repo.listRecords"])
def padded_bytes(body, call):
    """The reference leaves the padding out."""
    pending = [body]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            if value.keys() == {"$bytes"} and isinstance(value["$bytes"], str):
                value["$bytes"] += "=" * (-len(value["$bytes"]) % 4)
            pending += value.values()
        elif isinstance(value, list):
            pending += value


@variation("/xrpc/com.atproto.*")
async def not_found_is_404(call, onward):
    reply = await onward()
    if reply.status == 400 and reply.json and reply.json["error"].endswith("NotFound"):
        reply.status = 404
    return reply


@variation(["/xrpc/*", "/oauth/par", "/oauth/token"])
async def other_error_wording(call, onward):
    """Names that no lexicon declares are the server's choice, and a message is optional."""
    renamed = {
        "InvalidRequest": "BadRequest",
        "AuthMissing": "Unauthorized",
        "AuthenticationRequired": "Unauthorized",
        "ScopeMissingError": "InsufficientScope",
    }
    reply = await onward()
    if reply.status >= 400 and is_api_answer(call, reply):
        reply.json = {"error": renamed.get(reply.json["error"], reply.json["error"])}
    return reply


@variation("repo.uploadBlob")
async def strict_about_blobs(call, onward):
    """An empty upload is refused, and so is one whose type the reference would correct."""
    reply = await onward()
    if reply.status == 200:
        blob, declared = reply.json["blob"], call.headers.get("Content-Type", "*/*")
        if not blob["size"] or ("*" not in declared and blob["mimeType"] not in declared.lower()):
            return error(400, "InvalidRequest", "The content is not of the declared type")
    return reply


@variation(WRITES)
async def knows_no_lexicon(call, onward):
    if isinstance(call.json, dict) and call.nsid != "com.atproto.repo.deleteRecord":
        if call.json.get("validate") is True:
            return error(400, "InvalidRequest", "No lexicon is known")
        call.json.setdefault("validate", False)
    return await onward()
