"""Events with something wrong inside."""

from atcontract.protocol import cbor
from atcontract.protocol.cid import Cid
from atcontract.protocol.frames import Frame, encode_frame
from atcontract.protocol.keys import PrivateKey
from atcontract.protocol.tid import make_tid, tid_time
from tests.live.firehose.tampering import cursor_of, each, each_car, stream_fault
from tests.rig import Archive

ENCODING, FIELDS = "firehose.frame.encoding", "firehose.event.fields"
OPS, BLOCKS = "firehose.commit.ops", "firehose.commit.blocks"
INVERSION, CHAIN = "firehose.commit.inversion", "firehose.commit.chain"
SIGNATURE = "firehose.commit.signature"
ELSEWHERE = Cid.for_cbor(b"elsewhere")


@stream_fault({ENCODING: "two-objects"})
async def unsorted_header(call):
    async for frame in call.frames():
        header = b"\xa2" + b"".join(map(cbor.encode, ("op", frame.op, "t", frame.type)))
        yield header + cbor.encode(frame.payload)


@stream_fault({ENCODING: "two-objects"})
async def text_frames(call):
    async for frame in call.frames():
        yield encode_frame(frame).hex()


@stream_fault({ENCODING: ["short-type", "no-type-field", "error-header", "error-payload"]})
async def full_names(call):
    async for frame in call.frames():
        name = f"com.atproto.sync.subscribeRepos{frame.type or '#error'}"
        extra = {"error": f"{name}.FutureCursor"} if frame.is_error else {"$type": name}
        yield Frame(frame.header | {"t": name}, frame.payload | extra)


@stream_fault({ENCODING: "op"})
async def op_zero(call):
    async for frame in call.frames():
        yield Frame(frame.header | {"op": 0}, frame.payload) if frame.type == "#account" else frame


@each("#account", {"firehose.seq.rising": "rises"})
def seq_shared_with_identity(event, _):
    event["seq"] -= 1


@each("#commit", {"firehose.seq.rising": "safe-integer"})
def seq_in_nanoseconds(event, _):
    event["seq"] += 2**60


@stream_fault({FIELDS: ["common", "commit"]}, bug="FB-26")
async def identity_replayed_as_commit(call):
    async for frame in call.frames():
        if frame.type == "#identity" and cursor_of(call) is not None:
            frame.header["t"] = "#commit"
        yield frame


@each("#commit", {FIELDS: "commit"}, bug="FB-17")
def since_is_a_cid(event, _):
    event["since"] = str(event["commit"])


@each("#commit", {FIELDS: "commit", BLOCKS: "rev"}, bug="FB-17")
def decimal_rev(event, _):
    event["rev"] = str(int(tid_time(event["rev"]).timestamp() * 1000))


@each("#commit", {FIELDS: ["not-too-big", "no-rebase", "no-blobs"]})
def deprecated_fields_in_use(event, _):
    event.update(tooBig=True, rebase=True, blobs=[ELSEWHERE])


@each("#identity", {FIELDS: ["common", "identity"]})
def sloppy_identity(event, _):
    event.update(handle=f"at://{event.get('handle')}", time=event["time"].removesuffix("Z"))


@each("#account", {FIELDS: "account"})
def null_status(event, _):
    event["status"] = None


@each("#commit", {OPS: "prev"}, bug="FB-24")
def ops_without_prev(event, _):
    for op in event["ops"]:
        op.pop("prev", None)


@each("#commit", {OPS: "cid"}, bug="FB-25")
def ops_without_cid(event, _):
    for op in event["ops"]:
        op["cid"] = None


@each("#commit", {OPS: ["action-and-path", "no-prev-on-create"]})
def ops_with_uris_and_nulls(event, _):
    for op in event["ops"]:
        op.update(path=f"at://{event['repo']}/{op['path']}", prev=op.get("prev"))


@each("#commit", {BLOCKS: "car"})
def cut_blocks(event, _):
    event["blocks"] = event["blocks"][:-1]


@each_car("#commit", {BLOCKS: "root"})
def tree_as_first_root(car, _event, _key):
    car.roots.insert(0, car.commit["data"])


@each_car("#commit", {BLOCKS: "commit-object"})
def commit_without_prev(car, _, key):
    car.sign(key, without=["prev"])


@each_car("#commit", {BLOCKS: ["created-records", "updated-records"]})
def records_left_out(car, event, _):
    for op in event["ops"]:
        car.blocks.pop(op["cid"], None)


@stream_fault({BLOCKS: ["created-records", "no-old-records"]}, mode="mutate")
async def diff_of_the_block_store(call):
    """Sends only blocks that it never sent before, and the ones that it removed."""
    sent = {}
    async for frame in call.frames():
        if frame.type == "#commit":
            car, ops = Archive.read(frame.payload["blocks"]), frame.payload["ops"]
            old = {op["prev"]: sent[op["prev"]] for op in ops if op.get("prev") in sent}
            new = {cid: block for cid, block in car.blocks.items() if cid not in sent}
            sent |= new
            frame.payload["blocks"] = bytes(Archive(car.roots, new | old))
        yield frame


@each("#sync", {"firehose.sync.blocks": "rev"})
def sync_with_another_rev(event, _):
    event["rev"] = make_tid(1)


@each_car("#sync", {"firehose.sync.blocks": "commit-only", SIGNATURE: "valid"})
def sync_padded_and_signed_by_another(car, *_):
    car.add({"e": [], "l": None})
    car.sign(PrivateKey.generate())


@each("#commit", {INVERSION: "prev-data"}, bug="FB-23")
def prev_data_misspelt(event, _):
    if "prevData" in event:
        event["prev_data"] = event.pop("prevData")


@each_car("#commit", {INVERSION: "gives-prev-data", CHAIN: "prev-data"})
def prev_data_is_the_new_root(car, event, _):
    event["prevData"] = car.commit["data"]


@each("#commit", {INVERSION: "gives-prev-data", "firehose.write.delivered": "ops"}, bug="FB-24")
def deletes_unlisted(event, _):
    event["ops"] = [op for op in event["ops"] if op["action"] != "delete"]


@stream_fault({INVERSION: "enough-nodes"}, mode="mutate")
async def only_changed_nodes(call):
    """The diff as it was before Sync 1.1. It falls short only in trees with several layers."""
    sent = set()
    async for frame in call.frames():
        if frame.type == "#commit":
            car = Archive.read(frame.payload["blocks"])
            nodes = car.tree.nodes
            for unchanged in nodes & sent - {car.commit["data"]}:
                del car.blocks[unchanged]
            sent |= nodes
            frame.payload["blocks"] = bytes(car)
        yield frame


@each_car("#commit", {INVERSION: "tree"})
def unsorted_tree(car, _, key):
    entry = {"p": 0, "t": None, "v": ELSEWHERE}
    root = car.add({"l": None, "e": [entry | {"k": b"a.b.c/2"}, entry | {"k": b"a.b.c/1"}]})
    car.sign(key, data=root)


@each("#commit", {"firehose.commit.limits": "ops"})
def too_many_ops(event, _):
    event["ops"] *= 201


@each("#commit", {CHAIN: "since"}, bug="FB-17")
def since_is_own_rev(event, _):
    event["since"] = event["rev"]


@each("#commit", {CHAIN: "since-given"})
def since_always_null(event, _):
    event["since"] = None


@each_car("#commit", {CHAIN: "rev-rises"})
def rev_in_whole_hours(car, event, key):
    event["rev"] = make_tid(int(tid_time(event["rev"]).timestamp()) // 3600 * 3600 * 10**6)
    car.sign(key, rev=event["rev"])


@each("#commit", {CHAIN: "rev-not-ahead", "firehose.write.delivered": "rev-is-now"})
def rev_in_local_time(event, _):
    event["rev"] = make_tid(int((tid_time(event["rev"]).timestamp() + 3600) * 10**6))


@each_car("#commit", {SIGNATURE: "low-s"}, bug="FB-18", mode="mutate")
def sometimes_high_s(car, event, key):
    if event["seq"] % 16 == 0:
        car.sign(key, high_s=True)


@each_car("#commit", {SIGNATURE: ["valid", "newest"]}, mode="mutate")
def signed_by_another_key(car, *_):
    car.sign(PrivateKey.generate())
