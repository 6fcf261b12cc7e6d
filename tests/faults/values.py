import re
import unicodedata

from atcontract.protocol import cbor
from atcontract.protocol.cid import Cid
from atcontract.protocol.data_model import cid_of, from_json, validate
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.syntax import is_did, is_handle, is_nsid, is_record_key
from atcontract.protocol.tid import next_tid
from tests.live.values.edits import WRITES, mending, records, refusing, rewrite, writes
from tests.rig import Archive, Reply, error, fault, repair

VALUES, EDGES, INVALID = "data.round-trip.values", "data.round-trip.edges", "data.invalid.refused"
UNKNOWN, KNOWN = "lexicon.validation.unknown", "lexicon.validation.known"
CONSTRAINTS, IDENTIFIERS = "lexicon.validation.constraints", "lexicon.format.identifiers"
DATETIME, KEYS, NSIDS = "lexicon.format.datetime", "syntax.record-key.valid", "syntax.nsid.valid"


def texts(change):
    return lambda value: change(value) if isinstance(value, str) else value


def has(key, test=lambda _: True):
    return lambda value: isinstance(value, dict) and key in value and test(value[key])


def is_text(pattern):
    return lambda value: isinstance(value, str) and re.search(pattern, value)


TABLE = [
    mending(
        "values-normalises_unicode",
        {VALUES: ["cid", "get-record", "list-records", "proof", "export", "firehose"]},
        texts(lambda text: unicodedata.normalize("NFC", text)),
    ),
    mending(
        "values-drops_nulls_on_put",
        {VALUES: ["cid", "get-record"]},
        lambda v: {k: x for k, x in v.items() if x is not None} if isinstance(v, dict) else v,
        on="repo.putRecord",
    ),
    refusing("values-refuses_padding", {VALUES: "accepted"}, has("$bytes", is_text("=$"))),
    refusing("values-refuses_dollar_fields", {EDGES: "dollar-field"}, has("$future")),
    refusing("values-refuses_nul", {EDGES: "accepted"}, is_text("\0")),
    mending("values-strips_nul", {EDGES: "unchanged"}, texts(lambda text: text.replace("\0", ""))),
    mending(
        "values-clamps_integers",
        {EDGES: "wide-integer"},
        lambda v: max(1 - 2**53, min(v, 2**53 - 1)) if type(v) is int else v,
    ),
    refusing(
        "values-refuses_huge_integers_properly",
        {INVALID: "integer"},
        lambda value: type(value) is int and abs(value) >= 2**63,
        declare=repair,
    ),
    mending(
        "values-takes_floats",
        {INVALID: "float", EDGES: "whole-number"},
        lambda value: str(value) if isinstance(value, float) else value,
        bug="FB-16",
    ),
    refusing(
        "values-counts_code_points",
        {CONSTRAINTS: "within-limits"},
        has("text", lambda text: isinstance(text, str) and len(text) > 300),
    ),
    mending(
        "values-truncates_text",
        {CONSTRAINTS: ["graphemes", "bytes"]},
        texts(lambda text: text[:300]),
    ),
    refusing("values-closes_unions", {CONSTRAINTS: "open-union"}, is_text("#future$")),
    mending(
        "values-strips_extra_fields",
        {CONSTRAINTS: "extra-fields"},
        lambda v: {k: x for k, x in v.items() if k != "extra"} if isinstance(v, dict) else v,
    ),
    mending(
        "values-ignores_minimum",
        {CONSTRAINTS: "structure"},
        lambda value: 0 if value == -1 else value,
    ),
    mending(
        "values-rewrites_datetimes",
        {DATETIME: ["valid", "invalid"]},
        texts(lambda text: re.sub(r"^(\d{4}-\d\d-\d\d).\d\d:.*", r"\1T00:00:00.000Z", text)),
    ),
    refusing(
        "values-knows_the_calendar",
        {DATETIME: "impossible"},
        is_text(r"^\d{4}-02-30"),
        declare=repair,
    ),
    refusing(
        "values-takes_only_familiar_identifiers",
        {IDENTIFIERS: ["valid-did", "valid-handle", "valid-at-uri"]},
        is_text(r"did:example:|\.example$"),
    ),
    refusing("values-refuses_colons", {KEYS: "colon"}, has("rkey", is_text(":"))),
    refusing("values-refuses_tildes", {KEYS: "accepted"}, has("rkey", is_text("~"))),
    refusing(
        "values-limits_names_to_255",
        {KEYS: "longest", NSIDS: "longest"},
        is_text("^.{256}"),
    ),
    refusing("values-wants_letters", {NSIDS: "accepted"}, has("collection", is_text(r"\d$"))),
]


@fault({VALUES: "cid"}, on=WRITES, bug="FB-15")
async def stores_bytes_as_a_map(call):
    def decoded(value):
        return from_json(value) if has("$link")(value) else value

    reply = await call.success()
    for record, outcome in zip(
        records(call), reply.json.get("results", [reply.json]), strict=False
    ):
        rewrite(record, decoded)
        outcome["cid"] = str(Cid.for_cbor(cbor.encode(record)))


@fault({VALUES: "list-records"}, on="repo.listRecords")
async def lists_links_as_dag_json(call):
    reply = await call.success()
    rewrite(reply.json, lambda value: {"/": value["$link"]} if has("$link")(value) else value)


@fault({VALUES: "get-record"}, on="repo.getRecord")
async def reads_bytes_as_url_safe_base64(call):
    reply = await call.success()
    for_urls = str.maketrans("+/", "-_")
    rewrite(
        reply.json, lambda v: {"$bytes": v["$bytes"].translate(for_urls)} if has("$bytes")(v) else v
    )


@fault({VALUES: "firehose"}, on="sync.subscribeRepos")
async def streams_no_records(call):
    async for frame in call.frames():
        if frame.type == "#commit":
            car = Archive.read(frame.payload["blocks"])
            for op in frame.payload["ops"]:
                car.blocks.pop(op["cid"], None)
            frame.payload["blocks"] = bytes(car)
        yield frame


@repair({EDGES: "byte-order-mark"}, on="repo.getRecord")
async def keeps_the_byte_order_mark(call):
    reply = await call.success()
    rewrite(reply.json, lambda value: "\ufeffmarked" if value == "marked" else value)


@repair({INVALID: ["link", "bytes", "blob"]}, on=WRITES)
async def validates_the_data_model(call):
    try:
        for record in records(call):
            validate(from_json(record))
    except ProtocolError:
        return error()


@fault({INVALID: "type"}, on="repo.putRecord")
async def stores_a_record_without_a_type(call):
    if "$type" not in (record := call.json["record"]):
        (await call.success()).json["cid"] = str(cid_of(record))


@fault({INVALID: ["type", "other-type"]}, on="repo.applyWrites", bug="FB-14")
async def takes_any_type_in_a_batch(call):
    if not (await call.forward()).ok and "$type" in call.reply.json["message"]:
        return Reply(200, {})
    return None


@fault({UNKNOWN: "required", KNOWN: "off"}, on=WRITES, bug="FB-14")
async def ignores_the_validate_flag(call):
    call.json.pop("validate", None)


@fault({KNOWN: ["required", "optimistic"]}, on="repo.applyWrites")
async def does_not_validate_updates(call):
    if writes(call)[0]["$type"].endswith("#update"):
        call.json["validate"] = False


@fault({KNOWN: "batch"}, on="repo.applyWrites")
async def validates_by_the_first_write(call):
    if not writes(call)[0]["collection"].startswith("app.bsky."):
        call.json["validate"] = False


@fault({UNKNOWN: "optimistic"}, on=WRITES)
async def demands_validation_by_default(call):
    call.json.setdefault("validate", True)


@fault({UNKNOWN: "off"}, on="repo.putRecord")
async def reads_any_flag_as_true(call):
    if "validate" in call.json:
        call.json["validate"] = True


@fault({UNKNOWN: "status", KNOWN: "status"}, on="repo.createRecord")
async def calls_everything_valid(call):
    (await call.success()).json["validationStatus"] = "valid"


@fault({KNOWN: "reported"}, on="repo.putRecord")
async def calls_everything_unknown(call):
    (await call.success()).json["validationStatus"] = "unknown"


@fault({"lexicon.validation.keys": ["literal", "tid"]}, on=["repo.createRecord", "repo.putRecord"])
async def ignores_key_types(call):
    if not (await call.forward()).ok and "record key" in call.reply.json["message"]:
        call.json["validate"] = False
        await call.forward()


@fault({IDENTIFIERS: ["invalid-did", "invalid-handle", "invalid-at-uri"]}, on="repo.createRecord")
async def ignores_string_formats(call):
    if not (await call.forward()).ok:
        call.json["validate"] = False
        await call.forward()


@fault({"syntax.record-key.invalid": "refused"}, on="repo.putRecord", bug="FB-14")
async def takes_empty_and_path_like_keys(call):
    if re.search("^$|/", call.json["rkey"]):
        call.json["rkey"] = next_tid()


@fault({"syntax.record-key.invalid": "refused"}, on=WRITES)
async def lets_a_newline_end_a_key(call):
    for write in writes(call):
        if is_record_key(write.get("rkey", "").removesuffix("\n")):
            write["rkey"] = write["rkey"].strip()


@fault({"syntax.nsid.invalid": "refused"}, on="repo.applyWrites")
async def takes_any_collection_in_a_batch(call):
    if not all(is_nsid(write["collection"]) for write in writes(call)):
        return Reply(200, {})
    return None


@fault({KEYS: "distinct"}, on="repo.getRecord")
async def folds_the_case_of_keys(call):
    call.query["rkey"] = call.query["rkey"].replace("ABC", "abc")


@fault({KEYS: "collections"}, on="repo.deleteRecord")
async def deletes_by_key_alone(call):
    described = await call.xrpc("repo.describeRepo", repo=call.json["repo"])
    for collection in described.json["collections"]:
        await call.xrpc("repo.deleteRecord", call.json | {"collection": collection})


@fault({NSIDS: "case"}, on="repo.describeRepo")
async def lowers_collections(call):
    reply = await call.success()
    reply.json["collections"] = [name.lower() for name in reply.json["collections"]]


@fault({"syntax.identifier.near-miss": ["did", "handle"]}, on="repo.listRecords")
async def tidies_identifiers(call):
    tidy = call.query["repo"].strip("@ \n")
    if is_did(tidy) or is_handle(tidy):
        call.query["repo"] = tidy
