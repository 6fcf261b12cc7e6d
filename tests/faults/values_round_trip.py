"""Values that do not come back as they were written."""

import base64
import json

from tests.faults.repository_storage import READS, batch
from tests.faults.repository_writes import WRITES
from tests.live.values.edits import parts
from tests.rig import error, fault
from tests.rig.backstage import export, fields


def objects(value):
    return [part for part in parts(value) if isinstance(part, dict)]


def written(call):
    return [fields(call).get("record"), *(write.get("value") for write in batch(call))]


@fault({"data.round-trip.values": "get-record"}, on=READS)
async def bytes_read_back_as_indexed_object(call):
    """Bytes are serialised as JavaScript prints a Uint8Array. cirrus@92a2b39"""
    for item in objects((await call.success()).json):
        if item.keys() == {"$bytes"} and isinstance(item["$bytes"], str):
            try:
                content = base64.b64decode(item["$bytes"] + "==")
            except ValueError:
                continue
            item.clear()
            item.update({str(index): byte for index, byte in enumerate(content)})


@fault({"data.round-trip.values": "accepted"}, on=WRITES)
async def lookalike_taken_for_blob(call):
    """Any object with a size and a mimeType is parsed as a blob, and fails. pegasus@0342c51"""
    for item in objects(written(call)):
        if {"size", "mimeType"} <= item.keys() and item.get("$type") != "blob":
            return error(500, "InternalServerError")


@fault({"syntax.record-key.valid": "distinct"}, on="repo.getRecord")
async def record_key_looked_up_without_case(call):
    """The index has a case-blind collation, and the first match wins. Record key spec"""
    if car := await export(call, call.query.get("repo", "")):
        wanted = f"{call.query.get('collection')}/{call.query.get('rkey')}".lower()
        for path in car.tree.records:
            if path.lower() == wanted:
                call.query["rkey"] = path.partition("/")[2]
                break


@fault({"data.round-trip.values": "cid"}, on=WRITES)
async def null_fields_dropped(call):
    """A record's null fields are left out when it is encoded. Data model spec"""
    for item in objects(written(call)):
        for name in [name for name, value in item.items() if value is None]:
            del item[name]


@fault({"data.round-trip.edges": "accepted"}, on=WRITES)
async def nul_character_crashes(call):
    """Records pass through a PostgreSQL jsonb column, which has no U+0000. Data model spec"""
    if "\\u0000" in json.dumps(written(call)):
        return error(500, "InternalServerError")
