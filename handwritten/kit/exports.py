"""Which hosted repository is small enough to export, and downloading it."""

import asyncio
from os import SEEK_END
from typing import IO

from atcontract.client.endpoints import GET_REPO
from atcontract.client.errors import TooLarge
from atcontract.handwritten.kit.fixtures import Hosted, hosted, list_hosted, look_at, some_path
from atcontract.handwritten.kit.reading import EXPORT_RECORDS, estimate_size
from atcontract.runner.dsl import Context, Exchange, Skip, fixture

# For an account that the run picked, and for one that the user named.
PICKED_BYTES, NAMED_BYTES = 64 * 2**20, 2**30
# About what fits in PICKED_BYTES. Many servers build all of an export, however little is read.
PICKED_RECORDS = 200_000
# So a stretch of this length holds a CID, whatever a record is filled with.
_LONGER_THAN_A_BLOCK = 2 * 2**20
_VERIFY = "run `atcontract verify` on a download"
_NAME_OR_VERIFY = f"name the account by handle or DID, or {_VERIFY}"


async def _size(ctx: Context, account: Hosted) -> int:
    async with ctx.pause_writes(account.did, reading=True):
        return await estimate_size(ctx.xrpc, account.did, [some_path(account)])


@fixture()
async def _smallest(ctx: Context) -> tuple[Hosted, int]:
    """The hosted account, or a smaller one if that is large, with its estimated records."""
    account = await ctx.use(hosted)
    sized = [(account, await _size(ctx, account))]
    if sized[0][1] > EXPORT_RECORDS and not ctx.subject:
        others = [did for did in await list_hosted(ctx.xrpc) if did != account.did]
        for other in await asyncio.gather(*(look_at(ctx, ctx.xrpc, did) for did in others)):
            if other.records and other.lasting:
                sized.append((other, await _size(ctx, other)))
    return min(sized, key=lambda pair: pair[1])


@fixture()
async def small_hosted(ctx: Context) -> Hosted:
    """A hosted account whose export can be fetched many times, and held in memory."""
    account, records = await ctx.use(_smallest)
    if records > EXPORT_RECORDS:
        raise Skip(f"needs a hosted account of at most about {EXPORT_RECORDS:,} records")
    return account


@fixture()
async def exportable(ctx: Context) -> Hosted:
    """The hosted account whose export is verified."""
    if ctx.subject:
        return await ctx.use(hosted)
    account, records = await ctx.use(_smallest)
    if records > PICKED_RECORDS:
        raise Skip(
            f"the smallest repository tried has about {records:,} records: {_NAME_OR_VERIFY}"
        )
    return account


async def download_export(ctx: Context, did: str, file: IO[bytes]) -> Exchange:
    """getRepo's answer. If it is a success, its body is in `file`."""
    limit = NAMED_BYTES if did == ctx.subject else PICKED_BYTES
    try:
        return await ctx.xrpc.query(GET_REPO, {"did": did}, into=file, max_body=limit)
    except TooLarge:
        remedy = _VERIFY if did == ctx.subject else _NAME_OR_VERIFY
        raise Skip(f"the export of {did} is over {limit >> 20:,} MiB: {remedy}") from None


def repeats_itself(file: IO[bytes]) -> bool:
    """Whether a download ends in megabytes that it had a moment earlier too."""
    file.seek(max(file.seek(0, SEEK_END) - 8 * _LONGER_THAN_A_BLOCK, 0))
    end = file.read()
    return end.find(end[-_LONGER_THAN_A_BLOCK:]) < len(end) - 2 * _LONGER_THAN_A_BLOCK
