"""The records of an account that is already there, as getRecord and describeRepo show them."""

import asyncio
from contextlib import suppress

from atcontract.client.endpoints import DESCRIBE_REPO, GET_RECORD, LIST_RECORDS
from atcontract.client.identity import resolve_did
from atcontract.handwritten.checks.repository import repo_check
from atcontract.handwritten.checks.repository.hosted_tree import Sample, read_sampled, still_there
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.handwritten.kit.keys import key_of
from atcontract.handwritten.kit.reading import get_record, path_of
from atcontract.protocol.cid import Cid
from atcontract.protocol.data_model import cid_of
from atcontract.protocol.errors import ProtocolError
from atcontract.runner.dsl import Context, Exchange, Needs, NoAnswer, divergence, must, should

_DESCRIBE = f"lexicon:{DESCRIBE_REPO}#main"
_NOT_FOUND_WORDING = "Could not locate record"


def expect_value(ctx: Context, value: object, cid: object, on: Exchange, note: str) -> None:
    # An old record can be outside the data model. Its block is judged with the tree.
    with suppress(ProtocolError):
        found = str(cid_of(value)) if isinstance(value, dict) else value
        ctx.expect("value", found, equals=cid, on=on, note=f"the CID of the value given for {note}")


VALUE = must("value", "Each value encodes to the CID given for it.", cites=["REPO-32", "DATA-13"])


@repo_check(
    "repo.get.present",
    rationale="Services fetch a record by URI, and check it against the CID of a strong reference.",
    expectations=[
        must("found", "getRecord returns each record that listRecords shows.", cites="REPO-32"),
        must(
            "same",
            "getRecord gives the URI asked for, and the CID that was listed.",
            cites=["REPO-32", "SYN-10"],
        ),
        VALUE,
        must(
            "version",
            "With `cid`, getRecord gives that version of the record or none.",
            cites=f"lexicon:{GET_RECORD}#main",
        ),
        should(
            "version-named", "A version that is not there gets RecordNotFound.", cites="XRPC-10"
        ),
    ],
    requires=Needs(endpoints=[GET_RECORD]),
)
async def get_present(ctx: Context) -> None:
    """getRecord agrees with listRecords on a hosted repository."""
    account = await ctx.use(hosted)
    did, _ = account.did, account.record_path
    other = Cid.for_cbor(ctx.namespace.encode())

    async def read(sample: Sample) -> dict[tuple[str, object], Exchange]:
        asks: list[tuple[str, object]] = [(path, None) for path in sample]
        for path in [*sample][-1:]:
            asks += [(path, str(sample[path])), (path, other)]
        replies = await asyncio.gather(*(get_record(ctx.xrpc, did, *ask) for ask in asks))
        return dict(zip(asks, replies, strict=True))

    replies, sample, span = await read_sampled(ctx, account, read)

    def absent(path: str) -> bool:
        return any(
            not reply.ok for ask, reply in replies.items() if ask[0] == path and ask[1] != other
        )

    for path, cid in still_there(sample, span, absent).items():
        if not ctx.expect_ok("found", reply := replies[path, None], note=path):
            continue
        found = [path_of(reply.get("uri"), did, account.handle), reply.get("cid") or cid]
        ctx.expect("same", found, equals=[path, cid], on=reply)
        expect_value(ctx, reply.get("value"), cid, reply, path)
        right, wrong = replies.get((path, str(cid))), replies.get((path, other))
        if right and wrong and ctx.expect_ok("version", right, note="the record's own CID"):
            ctx.expect("version", right.get("value"), equals=reply.get("value"), on=right)
            if ctx.expect_refused("version", wrong, control=right, note="a CID that it never had"):
                ctx.expect("version-named", wrong.error, equals="RecordNotFound", on=wrong)


@repo_check(
    "repo.get.absent",
    rationale="Get-or-create logic in apps turns on telling a missing record from a failure.",
    expectations=[
        must("refused", "getRecord returns nothing for an empty path.", cites="REPO-32"),
        should("named", "An absent record gets RecordNotFound.", cites="XRPC-10"),
        divergence(
            "status", "An absent record gets status 400.", cites="reference:record-not-found"
        ),
        divergence(
            "wording",
            f"RecordNotFound says '{_NOT_FOUND_WORDING}', which the Bluesky app looks for.",
            cites="reference:record-not-found",
        ),
        must(
            "empty-list", "An empty collection lists as [].", cites=f"lexicon:{LIST_RECORDS}#main"
        ),
    ],
    requires=Needs(endpoints=[GET_RECORD]),
)
async def get_absent(ctx: Context) -> None:
    """A record that is not there is reported as such."""
    account = await ctx.use(hosted)
    did, unused = account.did, ctx.collection()
    collection, rkey = account.record_path
    control, page, *replies = await asyncio.gather(
        get_record(ctx.xrpc, did, f"{collection}/{rkey}"),
        ctx.xrpc.query(LIST_RECORDS, {"repo": did, "collection": unused}),
        get_record(ctx.xrpc, did, f"{collection}/{ctx.namespace}"),
        get_record(ctx.xrpc, did, f"{unused}/{rkey}"),
    )
    if ctx.expect_ok("empty-list", page):
        ctx.expect("empty-list", page.get("records"), equals=[], on=page)
    for reply, note in zip(replies, ("an unused key", "an unused collection"), strict=True):
        if ctx.expect_refused("refused", reply, control=control, note=note):
            ctx.expect("status", reply.status, equals=400, on=reply, note=note)
            if ctx.expect("named", reply.error, equals="RecordNotFound", on=reply, note=note):
                ctx.expect("wording", reply.get("message"), contains=_NOT_FOUND_WORDING, on=reply)
    control.require()


@repo_check(
    "repo.describe.identity",
    authority="lexicon",
    rationale="Record browsers take the account's handle and signing key from describeRepo.",
    expectations=[
        must("did", "describeRepo and its didDoc are about the DID asked for.", cites=_DESCRIBE),
        must(
            "handle",
            "A handle that is called correct is one that the didDoc claims.",
            cites=_DESCRIBE,
        ),
        should(
            "key",
            "describeRepo's didDoc has the directory's signing key.",
            cites=_DESCRIBE,
            kind="stale didDoc",
        ),
    ],
    requires=Needs(endpoints=[DESCRIBE_REPO]),
)
async def describe_identity(ctx: Context) -> None:
    """describeRepo describes the account that was asked about."""
    did = (await ctx.use(hosted)).did
    reply = await ctx.xrpc.query(DESCRIBE_REPO, {"repo": did})
    if not ctx.expect_ok("did", reply):
        return
    ctx.expect("did", [reply.get("did"), reply.get("didDoc", "id")], equals=[did, did])
    if reply.get("handleIsCorrect") is True:
        names = reply.get("didDoc", "alsoKnownAs")
        claimed = [str(name).lower() for name in names] if isinstance(names, list) else names
        ctx.expect("handle", claimed, contains=f"at://{reply.get('handle')}".lower())
    with ctx.attempt("key"), suppress(NoAnswer):
        key = key_of(await resolve_did(ctx.xrpc, did, ctx.directory))
        shown = None
        with ctx.attempt():
            shown = key_of(reply.need(dict, "didDoc")).did_key
        ctx.expect("key", shown, equals=key.did_key, on=reply)
