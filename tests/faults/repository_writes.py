"""Servers that mishandle record writes."""

import asyncio
from functools import wraps

from atcontract.protocol.cid import Cid
from tests.rig import Reply, error, fault, repair

CREATE, PUT, DELETE, BATCH = WRITES = [
    f"repo.{name}" for name in ("createRecord", "putRecord", "deleteRecord", "applyWrites")
]
WRONG_CID = str(Cid.for_cbor(b"wrong"))


def past_probes(handler):
    """Leave alone the requests with no body, which only ask whether an endpoint is there."""

    @wraps(handler)
    async def handle(call):
        return await handler(call) if call.json else None

    return handle


async def stored(call, write=None):
    write = write or call.json
    place = {"collection": write["collection"], "rkey": write["rkey"]}
    return await call.xrpc("repo.getRecord", repo=call.json["repo"], **place)


def action(write):
    return write["$type"].rpartition("#")[2]


def each(declare, cases):
    """One fault for each case, named after it."""
    faults = [declare(*case) for case in cases]
    for declared, case in zip(faults, cases, strict=True):
        declared.name += "-" + "-".join(map(str, case))
    return faults


@fault({"repo.create.stored": "answer"}, on=CREATE)
async def answers_wrong_cid(call):
    (await call.success()).json["cid"] = WRONG_CID


@fault({"repo.create.stored": ["key-syntax", "keys-rise"]}, on=CREATE, bug="FB-17")
@past_probes
async def generates_falling_numbers(call):
    call.state["key"] = call.state.get("key", 1800000000) - 1
    call.json.setdefault("rkey", str(call.state["key"]))


@fault({"repo.create.occupied-key": "refused"}, on=BATCH, bug="FB-08")
@past_probes
async def batched_create_overwrites(call):
    for write in call.json["writes"]:
        if action(write) == "create" and "rkey" in write and (await stored(call, write)).ok:
            write["$type"] = write["$type"].replace("#create", "#update")


@repair({"repo.create.occupied-key": "client-error"}, on=[CREATE, BATCH], bug="FB-08")
async def refuses_occupied_key_politely(call):
    if (await call.forward()).status == 500:
        return error(400, "InvalidRequest", "The key is in use")


@fault({"repo.put.upsert": "creates"}, on=PUT, bug="FB-10")
@past_probes
async def put_only_updates(call):
    if not (await stored(call)).ok:
        return error(400, "InvalidRequest", "No such record")


@fault({"repo.put.upsert": "replaces"}, on=PUT, bug="FB-10")
async def put_only_creates(call):
    call.path = call.path.replace("putRecord", "createRecord")


@fault({"repo.put.upsert": ["get", "list", "proof"]}, on=PUT)
@past_probes
async def put_merges(call):
    call.json["record"] = (await stored(call)).json.get("value", {}) | call.json["record"]


@fault({"repo.put.upsert": "get", "repo.delete.gone": "get"}, on="repo.getRecord")
async def caches_records(call):
    key = call.query.get("collection"), call.query.get("rkey")
    if key not in call.state:
        call.state[key] = (await call.success()).json
    return Reply(200, call.state[key])


@fault({"repo.delete.gone": "idempotent"}, on=DELETE)
@past_probes
async def delete_needs_a_record(call):
    if not (await stored(call)).ok:
        return error(400, "RecordNotFound")


@fault({"repo.delete.gone": "describe"}, on="repo.describeRepo")
async def keeps_emptied_collections(call):
    (await call.success()).json["collections"] += call.state.get("emptied", [])


@keeps_emptied_collections.also(DELETE)
@past_probes
async def _(call):
    if call.json["collection"].endswith(".other"):
        call.state["emptied"] = [call.json["collection"]]


@fault({"repo.delete.gone": "no-trace"}, on="repo.getRecord")
async def leaves_tombstones(call):
    if (call.query.get("collection"), call.query.get("rkey")) in call.state:
        return error(410, "RecordDeleted")


@leaves_tombstones.also(DELETE)
@past_probes
async def _(call):
    if (await stored(call)).ok:
        call.state[call.json["collection"], call.json["rkey"]] = True


@fault({"repo.delete.gone": ["get", "list"], "repo.model.agrees": "list"}, on=DELETE)
async def delete_does_nothing(call):
    return Reply(200, {})


@fault({"repo.model.agrees": ["get", "list", "proof", "export", "firehose"]}, on=BATCH)
@past_probes
async def batch_skips_updates(call):
    call.json["writes"] = [write for write in call.json["writes"] if action(write) != "update"]


@fault({"repo.model.agrees": "firehose"}, on="sync.subscribeRepos")
async def stream_omits_deletes(call):
    async for frame in call.frames():
        if frame.type == "#commit":
            frame.payload["ops"] = [op for op in frame.payload["ops"] if op["action"] != "delete"]
        yield frame


@fault({"repo.batch.applied": "results"}, on=BATCH)
async def results_lack_type(call):
    for result in (await call.success()).json["results"]:
        del result["$type"]


@fault({"repo.batch.applied": "result-order"}, on=BATCH)
async def results_are_grouped(call):
    (await call.success()).json["results"].sort(key=action)


@fault({"repo.batch.atomic": ["nothing", "no-commit"]}, on=BATCH)
@past_probes
async def batch_stops_half_way(call):
    if not (await call.forward()).ok:
        await call.xrpc(BATCH, call.json | {"writes": call.json["writes"][:1]})


@fault({"repo.batch.same-key": "accepted"}, on=BATCH, bug="FB-07")
@past_probes
async def refuses_repeated_key(call):
    keys = [(write["collection"], write.get("rkey")) for write in call.json["writes"]]
    if len(set(keys)) < len(keys):
        return error(400, "InvalidRequest", "Duplicate key")


@fault({"repo.batch.same-key": "in-order"}, on=BATCH)
@past_probes
async def first_write_to_a_key_wins(call):
    writes = {write.get("rkey"): write for write in reversed(call.json["writes"])}
    call.json["writes"] = list(writes.values())


@repair({"repo.batch.shared-blocks": ["moved", "exchanged"]}, on=BATCH)
@past_probes
async def counts_references(call):
    for write in call.json["writes"]:
        reply = await call.xrpc(BATCH, call.json | {"writes": [write]})
    return reply


def ignores(method, field):
    id = {"swapCommit": "repo.swap.commit", "swapRecord": "repo.swap.record"}[field]

    @fault({id: "stale"}, on=method)
    @past_probes
    async def ignores_swap(call):
        call.json.pop(field, None)

    return ignores_swap


IGNORED_SWAPS = each(
    ignores, [*((m, "swapCommit") for m in WRITES), (PUT, "swapRecord"), (DELETE, "swapRecord")]
)


@fault({"repo.swap.record": "null"}, on=PUT)
@past_probes
async def takes_null_swap_for_none(call):
    if call.json.get("swapRecord", "") is None:
        del call.json["swapRecord"]


@fault({"repo.swap.record": "stale"}, on=PUT)
@past_probes
async def checks_only_one_swap(call):
    if "swapRecord" in call.json:
        call.json.pop("swapCommit", None)


@fault({"repo.swap.commit": "named", "repo.swap.record": "named"}, on=DELETE)
async def misnames_swap_error(call):
    if (await call.forward()).json.get("error") == "InvalidSwap":
        return error(409, "Conflict")


@fault({"repo.swap.commit": "current"}, on=BATCH)
@past_probes
async def refuses_every_swap(call):
    if "swapCommit" in call.json:
        return error(400, "InvalidSwap")


@fault({"repo.swap.commit": "unchanged", "repo.swap.record": "unchanged"}, on=PUT)
@past_probes
async def compares_after_writing(call):
    if not (await call.forward()).ok:
        await call.xrpc(PUT, {k: v for k, v in call.json.items() if not k.startswith("swap")})


@fault({"repo.swap.race": "one-winner"}, on=PUT)
@past_probes
async def compares_outside_the_transaction(call):
    if swap := call.json.pop("swapRecord", None):
        if (await stored(call)).json.get("cid") != swap:
            return error(400, "InvalidSwap")
        await asyncio.sleep(0.2)


@fault({"repo.write.by-handle": "handle"}, on=PUT, bug="FB-13")
@past_probes
async def put_takes_handle_for_did(call):
    if not call.json["repo"].startswith("did:"):
        return error(401, "AuthenticationRequired")


@repair({"repo.write.by-handle": "any-case"}, on=WRITES)
@past_probes
async def lowers_handle(call):
    call.json["repo"] = call.json["repo"].lower()


@fault({"repo.write.owner-only": "refused"}, on=DELETE)
@past_probes
async def anyone_may_delete(call):
    if (await call.forward()).status == 401:
        call.headers["Authorization"] = call.state[call.json["repo"]]
        await call.forward()


@anyone_may_delete.also("server.createAccount")
async def _(call):
    session = (await call.success()).json
    call.state[session["did"]] = call.state[session["handle"]] = f"Bearer {session['accessJwt']}"


@fault({"repo.commit.rev-monotonic": "rises", "repo.commit.reported": "answered"}, on=WRITES)
async def answers_with_one_rev(call):
    commit = (await call.success()).json.get("commit", {})
    commit["rev"] = call.state.setdefault("rev", commit.get("rev"))


@fault({"repo.commit.rev-monotonic": "syntax"}, on=DELETE, bug="FB-17")
async def rev_is_a_timestamp(call):
    (await call.success()).json["commit"]["rev"] = "1735689600000"


@fault({"repo.read.harmless": "no-commit"}, on="repo.listRecords")
async def listing_commits(call):
    if "Authorization" in call.headers:
        await call.xrpc(BATCH, {"repo": call.query["repo"], "writes": []})
