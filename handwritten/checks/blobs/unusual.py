"""Uploads that take another path through a server than a file of known size does."""

from atcontract.client.endpoints import UPLOAD_BLOB
from atcontract.handwritten.kit.blobs import DISPOSABLE_UPLOADER, download, upload
from atcontract.handwritten.kit.cases import CaseWriter
from atcontract.handwritten.kit.media import png
from atcontract.handwritten.kit.writer import Method
from atcontract.protocol.cid import Cid
from atcontract.runner.dsl import Context, check, divergence, must, should


@check(
    "blob.upload.chunked",
    tier=1,
    rationale="Clients that stream a file, as migration tools and video services do, cannot give "
    "its length beforehand.",
    expectations=[
        divergence(
            "accepted",
            "An upload in chunks, with no Content-Length, is accepted.",
            cites="reference:chunked-upload",
        ),
        must("whole", "An upload in chunks is stored whole.", cites=["BLOB-01", "BLOB-02"]),
        must("served", "An upload in chunks is served as it was sent.", cites="BLOB-18"),
    ],
    requires=DISPOSABLE_UPLOADER,
)
async def chunked(ctx: Context) -> None:
    """An upload with no Content-Length is stored like any other."""
    writer = CaseWriter(ctx, alice := await ctx.account("alice"))
    await upload(alice, png(f"{writer.collection} control", 200_000))
    file = png(writer.collection, 200_000)
    headers = {"Content-Type": file.declared}
    reply = await alice.xrpc.procedure(UPLOAD_BLOB, body=file.data, headers=headers, chunked=True)
    if not ctx.expect_ok("accepted", reply):
        return
    stored = [reply.get("blob", "ref", "$link"), reply.get("blob", "size")]
    if ctx.expect("whole", stored, equals=[file.cid, len(file.data)], on=reply):
        await writer.prepare(writer.draft({"file": reply.get("blob")}))
        served = (await download(ctx, alice.did, file.cid)).require()
        ctx.expect("served", str(Cid.for_raw(served.body)), equals=file.cid, on=served)


@check(
    "blob.upload.empty",
    tier=1,
    rationale="An empty file reaches code that reads the first bytes, or takes no body for an "
    "error. The specification calls it valid, yet also wants a blob's size above zero.",
    expectations=[
        should("handled", "An empty blob is accepted, or refused with a 4xx.", cites="BLOB-26"),
        must(
            "exact",
            "An accepted empty blob has the CID of no bytes, and size 0.",
            cites=["BLOB-01", "BLOB-02"],
        ),
        must("served", "A published empty blob is served, with no bytes.", cites="BLOB-08"),
    ],
    requires=DISPOSABLE_UPLOADER,
)
async def empty(ctx: Context) -> None:
    """The empty blob is stored properly, or refused properly."""
    writer = CaseWriter(ctx, alice := await ctx.account("alice"))
    await upload(alice, png(writer.collection))
    reply, cid = await alice.upload(b"", "image/png"), str(Cid.for_raw(b""))
    ctx.expect("handled", reply.status, below=500, on=reply, note="its upload")
    stored = [reply.get("blob", "ref", "$link"), reply.get("blob", "size")]
    if not reply.ok or not ctx.expect("exact", stored, equals=[cid, 0], on=reply):
        return
    written = await writer.write(Method.CREATE, writer.draft({"file": reply.get("blob")}))
    ctx.expect("handled", written.status, below=500, on=written, note="a record that refers to it")
    if written.ok and ctx.expect_ok("served", served := await download(ctx, alice.did, cid)):
        ctx.expect("served", served.body, equals=b"", on=served)
