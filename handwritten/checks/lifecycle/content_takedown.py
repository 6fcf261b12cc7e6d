"""Taking down a single record or blob."""

from typing import Any

from atcontract.client.endpoints import UPDATE_SUBJECT_STATUS
from atcontract.client.forms import BLOB_REF, OPAQUE, strong_ref
from atcontract.handwritten.kit.accounts import (
    GET_SUBJECT_STATUS,
    bystander,
    set_takedown,
    shows_takedown,
    subject_status,
)
from atcontract.handwritten.kit.plc import UNKNOWN_DID
from atcontract.handwritten.kit.sessions import unique_text
from atcontract.runner.dsl import Context, Needs, divergence, should

from . import lifecycle_check
from ._shared import lexicon
from ._visibility import CONTENT, publish_sample


@lifecycle_check(
    "account.takedown.content",
    authority="reference",
    rationale="Operators take down one image or record far more often than a whole account.",
    expectations=[
        divergence(
            "hidden",
            "A record or blob that is taken down is not served.",
            cites="reference:content-takedown",
        ),
        divergence(
            "lifted",
            "A record or blob is served again once its takedown is lifted.",
            cites="reference:content-takedown",
        ),
        should(
            "shown-to-admin",
            "getSubjectStatus shows the takedown of a record or blob, and of no other.",
            cites=lexicon("admin.getSubjectStatus"),
        ),
        should(
            "answered",
            "getSubjectStatus gives no 500 for a blob without its DID, or a foreign record.",
            cites="XRPC-15",
        ),
    ],
    requires=Needs(endpoints=[UPDATE_SUBJECT_STATUS], options=["admin_password"]),
)
async def content_takedown(ctx: Context) -> None:
    """A single record or blob can be taken down, and put back."""
    alice = await ctx.use(bystander)
    # An older record and blob, which a lookup that forgets its condition would find.
    blob = (await alice.upload(unique_text().encode(), OPAQUE)).get("blob")
    older = await alice.write({"file": blob} if blob else None)
    sample = await publish_sample(ctx, alice, "sync.getBlob", "repo.getRecord", "repo.listRecords")

    async def round_trip(subject: dict[str, Any], *methods: str, **named: str) -> None:
        (await set_takedown(ctx.admin, subject, True)).require()
        with ctx.attempt("shown-to-admin"):
            status = await subject_status(ctx, **named)
            ctx.expect("shown-to-admin", shows_takedown(status), equals=True)
            ctx.expect("shown-to-admin", status.get("subject", "cid"), equals=subject["cid"])
            if "uri" in named:
                other = await subject_status(ctx, uri=older.uri)
                ctx.expect("shown-to-admin", shows_takedown(other), equals=False, note="another")
                ctx.expect("shown-to-admin", other.get("subject", "cid"), equals=older.cid)
        during = await sample.read(ctx, *methods)
        if subject["$type"] == BLOB_REF:
            # Uploading the same bytes again must not bring it back.
            await alice.upload(sample.text.encode(), OPAQUE)
            during += await sample.read(ctx, *methods)
        for read, reply in during:
            ctx.expect(
                "hidden", read.result(reply), differs_from=CONTENT, on=reply, note=read.method
            )
        (await set_takedown(ctx.admin, subject, False)).require()
        for read, reply in await sample.read(ctx, *methods):
            ctx.expect("lifted", read.result(reply), equals=CONTENT, on=reply, note=read.method)

    for read in (read for read in sample.reads if read.method == "sync.getBlob"):
        with ctx.attempt():
            ref = {"$type": BLOB_REF, **read.params}
            await round_trip(ref, "sync.getBlob", did=alice.did, blob=ref["cid"])
    record = strong_ref(sample.record.uri, sample.record.cid)
    await round_trip(record, "repo.getRecord", "repo.listRecords", uri=record["uri"])

    unknown = {
        "a blob without its account": {"blob": older.cid},
        "a record that is not hosted here": {"uri": f"at://{UNKNOWN_DID}/{older.path}"},
    }
    for case, params in unknown.items() if ctx.has_held("shown-to-admin") else ():
        reply = await ctx.admin.query(GET_SUBJECT_STATUS, params, audited=False)
        ctx.expect("answered", reply.status, differs_from=500, on=reply, note=case)
