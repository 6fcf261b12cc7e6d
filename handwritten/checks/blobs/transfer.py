"""What goes up comes down: new uploads of every kind, and the blobs that an account has."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any

from atcontract.client.endpoints import GET_BLOB, UPLOAD_BLOB
from atcontract.client.forms import OPAQUE
from atcontract.handwritten.kit.blobs import (
    DISPOSABLE_UPLOADER,
    DOWNLOAD,
    UPLOADER,
    WITHIN_LIMIT,
    download,
    expect_download,
    is_concrete,
    upload,
)
from atcontract.handwritten.kit.cases import CaseWriter
from atcontract.handwritten.kit.fixtures import hosted_with_blob
from atcontract.handwritten.kit.media import MediaFile, binary, jpeg, mp4, png
from atcontract.handwritten.kit.writer import Method
from atcontract.protocol.cid import Cid
from atcontract.runner.dsl import (
    Context,
    Exchange,
    Needs,
    NoAnswer,
    Skip,
    check,
    divergence,
    must,
    should,
)

_HOSTED_SAMPLE = 2


def _photos(salt: str) -> list[MediaFile]:
    return [png(salt, 950_000), jpeg(salt, 300_000)]


def _other_files(salt: str) -> list[MediaFile]:
    """A server may turn any of these away, as a matter of policy."""
    # Servers rightly make these harmless by serving them as something else.
    inert = ("text/plain", OPAQUE)
    svg = f'<svg xmlns="http://www.w3.org/2000/svg"><desc>{salt}</desc></svg>'
    return [
        mp4(salt, 2_500_000),
        # Frameworks parse or re-encode bodies of these types unless they are told not to.
        MediaFile("JSON", f'{{ "b": 1.0,\n "a": "{salt}" }}\n'.encode(), "application/json", inert),
        MediaFile("Latin-1 text", f"café\r\n{salt}\r\n".encode("latin-1"), "text/plain", inert),
        MediaFile("an SVG", svg.encode(), "image/svg+xml", (*inert, "application/xml", "text/xml")),
        binary(salt, 70_000),
        replace(
            png(salt, 2000), name="a PNG sent as a JPEG", declared="image/jpeg", also=("image/png",)
        ),
        replace(
            mp4(salt, 2000),
            name="an MP4 sent as */*",
            declared="*/*",
            also=("video/mp4", "application/mp4", OPAQUE),
        ),
    ]


@check(
    "blob.upload.round-trip",
    tier=1,
    rationale="Other services fetch a blob by its hash and drop it if one byte differs, and "
    "players go by its type.",
    expectations=[
        should("accepted", "uploadBlob accepts photos of under a megabyte.", cites="BLOB-23"),
        WITHIN_LIMIT,
        must("cid", "An upload's CID is the raw SHA-256 of its bytes.", cites="BLOB-01"),
        must("size", "An upload's size is the number of its bytes.", cites="BLOB-02"),
        must("object", "uploadBlob gives a blob object with a mimeType.", cites="DATA-09"),
        should(
            "mime-type",
            "An upload's mimeType is the one given, or the true one.",
            cites="BLOB-14",
        ),
        must("served", "Anyone can fetch a blob that a record refers to.", cites="BLOB-08"),
        *DOWNLOAD,
    ],
    requires=UPLOADER,
)
async def round_trip(ctx: Context) -> None:
    """Files of everyday sizes and types come back exactly as they were uploaded."""
    alice = await ctx.account("alice")
    writer = CaseWriter(ctx, alice)
    salt = writer.collection
    uploaded: dict[MediaFile, dict[str, Any]] = {}

    async def send(sample: MediaFile) -> Exchange:
        reply = await alice.upload(sample.data, sample.declared)
        if reply.ok and _expect_object(ctx, reply, sample):
            uploaded[sample] = reply.get("blob")
        limit = ctx.description.get("blobUploadLimit")
        if isinstance(limit, int) and len(sample.data) <= limit:
            ctx.expect("within-limit", reply.status, differs_from=413, on=reply, note=sample.name)
        return reply

    for photo in [png(salt), *(_photos(salt) if alice.disposable else [jpeg(salt, 20_000)])]:
        ctx.expect_ok("accepted", await send(photo), note=photo.name)
    for sample in _other_files(salt) if alice.disposable else ():
        # A server that turns a body away may hang up while it is still being sent.
        with suppress(NoAnswer):
            await send(sample)
    if not uploaded:
        return
    await writer.prepare(writer.draft({"files": list(uploaded.values())}))

    async def fetch(sample: MediaFile) -> None:
        reply = await download(ctx, alice.did, sample.cid)
        if ctx.expect_ok("served", reply, note=sample.name):
            expect_download(ctx, reply, sample.cid, sample.name)
            if is_concrete(reply.media_type):
                stated = _essence(uploaded[sample]["mimeType"])
                suitable = sorted({stated, *_types_of(sample)})
                ctx.expect("type", reply.media_type, one_of=suitable, on=reply, note=sample.name)

    await ctx.gather(*map(fetch, uploaded))


def _expect_object(ctx: Context, reply: Exchange, sample: MediaFile) -> bool:
    """Whether the blob object is fit to go into a record."""
    note = sample.name
    mime_type = reply.get("blob", "mimeType")
    shape = reply.get("blob", "$type") == "blob" and isinstance(mime_type, str) and mime_type != ""
    actual = repr(reply.get("blob"))
    if not ctx.judge("object", shape, expected="a blob with a mimeType", actual=actual, note=note):
        return False
    ctx.expect("mime-type", _essence(mime_type), one_of=_types_of(sample), note=note)
    cid = ctx.expect("cid", reply.get("blob", "ref", "$link"), equals=sample.cid, note=note)
    return ctx.expect("size", reply.get("blob", "size"), equals=len(sample.data), note=note) and cid


def _types_of(sample: MediaFile) -> list[str]:
    return list(filter(is_concrete, (sample.declared, *sample.also)))


def _essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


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


@check(
    "blob.hosted.download",
    tier=1,
    rationale="Other services drop a blob that does not match its hash, and a browser runs one "
    "that has no security policy as the server's own page.",
    expectations=[
        *DOWNLOAD,
        must("unknown", "A blob that does not exist is not served.", cites="BLOB-18"),
    ],
    requires=Needs(endpoints=[GET_BLOB]),
)
async def hosted_download(ctx: Context) -> None:
    """Blobs that an account already has are served intact and safely."""
    account = await ctx.use(hosted_with_blob)
    cids = [account.blob, *account.blobs[1:_HOSTED_SAMPLE]]
    nothing = str(Cid.for_raw(ctx.namespace.encode()))
    unknown, *replies = await asyncio.gather(
        *(download(ctx, account.did, cid) for cid in (nothing, *cids))
    )
    # A listed blob can be missing for good reasons: a takedown, or an unfinished migration.
    served = {cid: reply for cid, reply in zip(cids, replies, strict=True) if reply.ok}
    ctx.expect_refused("unknown", unknown, control=next(iter(served.values()), replies[0]))
    if not served:
        raise Skip(f"needs a listed blob that can be fetched, but getBlob got {replies[0].summary}")
    for cid, reply in served.items():
        expect_download(ctx, reply, cid, cid)
