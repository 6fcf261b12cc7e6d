"""Publishes an app's lexicons on the local server, as their authority would on the network."""

from collections.abc import Sequence
from typing import Any

from atcontract.client.forms import batch_write
from atcontract.local.seed import apply_writes, sign_up
from atcontract.protocol.publication import SCHEMAS, authority_record

# Few enough for one request, even of large lexicons.
_BATCH = 10


async def publish(
    url: str, handle: str, invite: str | None, documents: Sequence[Any]
) -> dict[str, str]:
    """Write them to a new account. Returns the TXT records that lead to it, by name."""
    account, bearer = await sign_up(url, handle, invite)
    writes = [
        batch_write("create", SCHEMAS, document["id"], document | {"$type": SCHEMAS})
        for document in documents
    ]
    for start in range(0, len(writes), _BATCH):
        await apply_writes(url, account.did, bearer, writes[start : start + _BATCH])
    return {authority_record(document["id"]): f"did={account.did}" for document in documents}
