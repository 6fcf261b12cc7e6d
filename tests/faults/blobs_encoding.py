"""Blob references that are stored in their JSON form, with `ref` as a map and not a link."""

from atcontract.protocol import cbor
from atcontract.protocol.cid import Cid
from tests.rig import fault
from tests.rig.backstage import caller


@fault(
    {"blob.life-cycle.publication": "accepted"},
    on=("repo.createRecord", "repo.putRecord"),
)
async def cid_taken_over_the_json_form(call):
    (await call.success()).json["cid"] = str(Cid.for_cbor(cbor.encode(call.json["record"])))


@fault({"migration.inbound.content": "records-kept"}, on="repo.importRepo")
async def imported_blob_records_unlisted(call):
    """They are indexed under the CID of the JSON form, which no stored block has."""
    await call.success()
    call.state[caller(call)] = "imported"


@imported_blob_records_unlisted.also("repo.listRecords")
async def _(call):
    page = (await call.success()).json
    if call.query["repo"] in call.state:
        page["records"] = [each for each in page["records"] if "$link" not in str(each["value"])]
