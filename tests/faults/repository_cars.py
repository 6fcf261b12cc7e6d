"""Servers that hand out faulty exports, diffs, proofs and blocks."""

from atcontract.protocol import cbor
from atcontract.protocol.keys import PrivateKey
from atcontract.protocol.mst import prove
from atcontract.protocol.tid import make_tid, tid_time
from tests.rig import error, fault, repair

EXPORT, PROOF, BLOCKS = "sync.getRepo", "sync.getRecord", "sync.getBlocks"


async def car_and_key(call):
    return (await call.success()).car, call.key(call.query["did"])


def path_asked(call):
    return f"{call.query['collection']}/{call.query['rkey']}"


@fault({"repo.export.valid": "public"}, on=EXPORT)
async def export_needs_a_token(call):
    if "did" in call.query:
        return error(401, "AuthenticationRequired")


@fault({"repo.export.valid": "media-type"}, on=EXPORT)
async def export_is_octets(call):
    (await call.success()).headers["Content-Type"] = "application/octet-stream"


@fault({"repo.export.valid": "car", "repo.blocks.served": "car"}, on=[EXPORT, BLOCKS])
async def flips_a_bit(call):
    reply = await call.success()
    reply.body = reply.body[:-1] + bytes([reply.body[-1] ^ 1])


@fault({"repo.export.valid": "commit", "repo.commit.signed": "commit"}, on=[EXPORT, PROOF])
async def commit_lacks_prev(call):
    car, key = await car_and_key(call)
    car.sign(key, without=["prev"])


@fault({"repo.export.valid": "signed", "repo.commit.signed": "signed"}, on=[EXPORT, PROOF])
async def signs_with_another_key(call):
    (await call.success()).car.sign(PrivateKey.generate())


@fault({"repo.export.valid": "current-key"}, on="plc")
async def key_rotated_without_a_commit(call):
    if "verificationMethod" in (document := (await call.success()).json):
        key = {"type": "Multikey", "publicKeyMultibase": PrivateKey.generate().public_key.multikey}
        document["verificationMethod"][0] |= key


@fault({"repo.commit.signed": "low-s"}, on=PROOF, bug="FB-18")
async def some_signatures_are_high(call):
    car, key = await car_and_key(call)
    call.state["commits"] = call.state.get("commits", 0) + 1
    car.sign(key, high_s=call.state["commits"] % 5 == 0)


@fault({"repo.export.valid": "tree", "repo.export.deep": "tree"}, on=EXPORT)
async def tree_is_one_flat_node(call):
    car, key = await car_and_key(call)
    entries = [
        {"p": 0, "k": path.encode(), "v": cid, "t": None} for path, cid in car.tree.records.items()
    ]
    car.sign(key, data=car.add({"l": None, "e": entries}))


@fault({"repo.export.valid": "records", "repo.export.deep": "records"}, on=EXPORT)
async def export_lacks_records(call):
    car = (await call.success()).car
    for cid in set(car.tree.records.values()):
        del car.blocks[cid]


@fault({"repo.export.valid": "records"}, on=EXPORT)
async def stores_no_type(call):
    car, key = await car_and_key(call)
    path, cid = min(car.tree.records.items())
    record = cbor.decode(car.blocks[cid])
    del record["$type"]
    car.rebuild(key, car.tree.records | {path: car.add(record)})


@fault({"repo.export.valid": "record-type"}, on=EXPORT)
async def stores_another_type(call):
    car, key = await car_and_key(call)
    path = min(car.tree.records)
    car.rebuild(key, car.tree.records | {path: car.add({"$type": "com.example.other"})})


@fault({"repo.export.deep": "export", "repo.model.agrees": "export"}, on=EXPORT)
async def tree_loses_records(call):
    car, key = await car_and_key(call)
    car.rebuild(key, dict(list(car.tree.records.items())[::2]))


@fault({"repo.export.empty": "tree"}, on=EXPORT)
async def emptied_tree_is_not_pruned(call):
    car, key = await car_and_key(call)
    if not car.tree.records:
        car.sign(key, data=car.add({"l": car.commit["data"], "e": []}))


@fault({"repo.export.since": "only-newer"}, on=EXPORT)
async def ignores_since(call):
    call.query.popall("since", None)


@fault({"repo.export.since": "only-newer"}, on=EXPORT, bug="FB-21")
async def since_is_inclusive(call):
    if since := call.query.get("since"):
        call.query["since"] = make_tid(int(tid_time(since).timestamp() * 1e6) - 2)


@fault({"repo.export.since": "served"}, on=EXPORT, bug="FB-21")
async def since_is_parsed_as_a_number(call):
    if "since" in call.query:
        return error(500, "InternalServerError")


@fault({"repo.export.since": ["created", "nodes"]}, on=EXPORT)
async def diff_is_only_the_commit_and_root(call):
    if "since" in call.query and (car := (await call.success()).car).blocks:
        car.blocks = {cid: car.blocks[cid] for cid in (car.roots[0], car.commit["data"])}


@repair({"repo.export.since": "moved"}, on=EXPORT)
async def diff_has_moved_records(call):
    if "since" in call.query and (car := (await call.success()).car).blocks:
        whole = (await call.xrpc(EXPORT, did=call.query["did"])).car
        moved = [cid for path, cid in whole.tree.records.items() if path.endswith("/target")]
        car.blocks |= {cid: whole.blocks[cid] for cid in moved}


@fault({"repo.proof.deep": ["presence", "absence"]}, on=PROOF)
async def proofs_stop_at_three_nodes(call):
    car = (await call.success()).car
    for node in prove(car.blocks, car.commit["data"], path_asked(call)).nodes[3:]:
        del car.blocks[node]


@fault({"repo.proof.valid": "presence"}, on=PROOF)
async def proof_lacks_the_record(call):
    car = (await call.success()).car
    car.blocks.pop(car.tree.records.get(path_asked(call)), None)


@fault({"repo.proof.valid": "absence", "repo.proof.deep": "absence"}, on=PROOF, bug="FB-22")
async def absence_is_404(call):
    if path_asked_is_absent(call, await call.success()):
        return error(404, "NotFound")


@fault({"repo.proof.valid": "absence-proved"}, on=PROOF, bug="FB-22")
async def absence_is_not_proved(call):
    if path_asked_is_absent(call, await call.success()):
        return error(404, "RecordNotFound")


def path_asked_is_absent(call, reply):
    return path_asked(call) not in reply.car.tree.records


@fault({"repo.blocks.served": "blocks"}, on=BLOCKS, bug="FB-20")
async def refuses_every_cid(call):
    return error(400, "InvalidRequest", "Invalid CID")


@fault({"repo.blocks.served": "blocks"}, on=BLOCKS)
async def reads_one_cid(call):
    if "cids" in call.query:
        call.query["cids"] = call.query["cids"]


@fault({"repo.blocks.many": "blocks"}, on=BLOCKS)
async def takes_twenty_cids(call):
    if len(call.query.getall("cids", [])) > 20:
        return error(400, "InvalidRequest", "cids must be an array")


@fault({"repo.blocks.served": "unknown"}, on=BLOCKS, bug="FB-03")
async def malformed_cid_is_500(call):
    if any(len(cid) != 59 for cid in call.query.getall("cids", [])):
        return error(500, "InternalServerError")
