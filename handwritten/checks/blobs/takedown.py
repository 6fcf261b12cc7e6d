"""What the takedown of one blob or record leaves alone, and what does not undo it."""

from atcontract.client.endpoints import GET_BLOB, UPDATE_SUBJECT_STATUS
from atcontract.client.forms import BLOB_REF, strong_ref
from atcontract.handwritten.kit.accounts import set_takedown
from atcontract.handwritten.kit.blobs import BlobWriter
from atcontract.handwritten.kit.reading import get_record
from atcontract.handwritten.kit.writer import Method
from atcontract.runner.dsl import (
    BrokenPrerequisite,
    Context,
    Needs,
    check,
    divergence,
    should,
)

_SUBJECT = f"lexicon:{UPDATE_SUBJECT_STATUS}#main"


@check(
    "blob.takedown.scope",
    tier=3,
    mode="lifecycle",
    authority="lexicon",
    rationale="An operator who removes one abusive image expects it to stay gone, and the rest of "
    "the account to be as it was.",
    expectations=[
        should("other-blobs", "A blob's takedown leaves other blobs alone.", cites=_SUBJECT),
        should("other-records", "A record's takedown leaves other records alone.", cites=_SUBJECT),
        divergence(
            "upload-refused",
            "A blob that is taken down cannot be uploaded again.",
            cites="reference:content-takedown",
        ),
        divergence(
            "reference-refused",
            "A new record cannot refer to a blob that is taken down.",
            cites="reference:content-takedown",
        ),
    ],
    requires=Needs(
        accounts=["alice"],
        kind="fresh",
        endpoints=[UPDATE_SUBJECT_STATUS, GET_BLOB],
        options=["admin_password"],
    ),
)
async def scope(ctx: Context) -> None:
    """A takedown reaches its one blob or record, and the owner cannot publish that blob again."""
    writer = BlobWriter(ctx, alice := await ctx.account("alice"))
    # Other uploads come before and after, as a query with a missing condition finds the first row.
    kept = writer.draft({"file": await writer.upload("earlier")})
    removed = writer.draft({"file": (banned := await writer.upload("banned"))})
    await writer.prepare(kept, removed)
    (await writer.download("earlier")).require()

    async def take_down(subject: dict[str, str]) -> None:
        # It is never lifted, as it goes with the account.
        (await set_takedown(ctx.admin, subject, True)).require()

    def blob(case: str) -> dict[str, str]:
        return {"$type": BLOB_REF, "did": alice.did, "cid": writer.blobs[case]}

    with ctx.attempt("other-blobs", "upload-refused", "reference-refused"):
        await take_down(blob("banned"))
        await writer.expect_served("other-blobs", "earlier")
        if (await writer.download("banned")).ok:
            raise BrokenPrerequisite("needs a takedown to hide the blob")
        new = await writer.try_upload("later")
        ctx.expect_ok("other-blobs", new, note="a new upload")
        # The record goes first, since an upload that is let in may bring the blob back.
        control = await writer.write(Method.CREATE, writer.draft({"file": new.need(dict, "blob")}))
        reused = await writer.write(Method.CREATE, writer.draft({"file": banned}))
        ctx.expect_refused("reference-refused", reused, control=control)
        again = await writer.try_upload("banned")
        ctx.expect_refused("upload-refused", again, control=new, note="a published blob")
        await writer.upload(case := "a blob that no record refers to")
        await take_down(blob(case))
        again = await writer.try_upload(case)
        ctx.expect_refused("upload-refused", again, control=new, note=case)

    (await get_record(ctx.xrpc, alice.did, kept.path)).require()
    await take_down(strong_ref(f"at://{alice.did}/{removed.path}", removed.cid))
    ctx.expect_ok("other-records", await get_record(ctx.xrpc, alice.did, kept.path))
