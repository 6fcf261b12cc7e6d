"""References that a server has to refuse."""

from atcontract.handwritten.kit.blobs import upload
from atcontract.handwritten.kit.cases import INTACT, METHODS, Cases, CaseWriter, case_check
from atcontract.handwritten.kit.known_lexicons import GENERATOR, POST, validating_writer
from atcontract.handwritten.kit.media import binary, png
from atcontract.handwritten.kit.writer import Method
from atcontract.runner.dsl import Context, must, should

_AVATAR_BYTES = 1_000_000


@case_check(
    "blob.reference.invalid",
    rationale="A record that points at a file which is not there, or misstates it, stays broken "
    "for every reader.",
    expectations=[
        should("missing", "A reference to a blob never uploaded is refused.", cites="BLOB-12"),
        should(
            "size", "A reference that misstates a new upload's size is refused.", cites="BLOB-25"
        ),
        should(
            "size-later",
            "A reference that misstates a published blob's size is refused.",
            cites="BLOB-25",
        ),
        should(
            "legacy-shape",
            "Where no lexicon is known, a map like a legacy reference is kept or gets a 4xx.",
            cites="DATA-11",
        ),
    ],
)
async def invalid(ctx: Context) -> None:
    """No write method takes a reference that does not match an upload."""
    alice = await ctx.account("alice")
    name = ctx.collection()
    real = await upload(alice, png(name))
    writer = CaseWriter(ctx, alice, name, {"file": real})
    missing = png(f"{name}, never uploaded").reference
    cases = {
        "a missing blob": writer.draft({"file": missing}),
        "a missing blob beside one that exists": writer.draft({"more": [{"file": missing}]}),
    }
    await writer.expect_refused("missing", cases, METHODS)
    await writer.validating(False).expect_refused(
        "missing", {"a missing blob": writer.draft({"file": missing})}, METHODS[:1]
    )

    waiting = await upload(alice, png(f"{name}, waiting"))
    for id, blob, methods in (("size", waiting, METHODS), ("size-later", real, METHODS[:1])):
        misstated = {"a size of 1": writer.draft({"file": {**blob, "size": 1}})}
        await writer.expect_refused(id, misstated, methods)

    (await writer.control(Method.CREATE)).require()
    legacy = writer.draft({"old": {"cid": real["ref"]["$link"], "mimeType": "image/png"}})
    reply = await writer.write(Method.CREATE, legacy)
    if ctx.expect("legacy-shape", reply.status, below=500, on=reply) and reply.ok:
        writer.expect_cid("legacy-shape", reply, "a map with a cid and a mimeType", legacy)


@case_check(
    "blob.reference.limits",
    rationale="An upload names no lexicon, so the write is the only place to enforce a lexicon's "
    "limits on a file.",
    expectations=[
        must("within", "A blob of exactly maxSize is accepted.", cites="BLOB-13"),
        must(
            "pattern", "A blob whose type matches image/* in accept is accepted.", cites="BLOB-13"
        ),
        must("max-size", "A blob over maxSize is refused.", cites="BLOB-13"),
        must("accept", "A blob of a type outside accept is refused.", cites="BLOB-13"),
        should("misstated", "A false size or type does not get round a limit.", cites="BLOB-25"),
        must("not-a-blob", "A string where the lexicon has a blob is refused.", cites="LEX-06"),
        INTACT,
        should("legacy", "A reference in the legacy form is not written.", cites="DATA-11"),
    ],
)
async def limits(ctx: Context) -> None:
    """A known lexicon's limits on a blob are enforced when a record refers to it."""
    alice = await ctx.account("alice")
    salt = ctx.collection()
    small = await upload(alice, png(salt))
    bare = await validating_writer(ctx, alice, GENERATOR)
    writer = CaseWriter(ctx, alice, GENERATOR, {**bare.plain, "avatar": small}, validate=True)

    def avatar(case: str, blob: object) -> Cases:
        return {case: writer.draft({"avatar": blob})}

    # A server may restrict the types that it takes.
    with ctx.attempt("accept"):
        data = await upload(alice, binary(salt))
        await writer.expect_refused("accept", avatar("binary data as an avatar", data))
        disguised = avatar("binary data called a PNG", {**data, "mimeType": "image/png"})
        await writer.expect_refused("misstated", disguised, METHODS[:1])
    await writer.expect_refused("not-a-blob", avatar("a string as an avatar", png(salt).cid))
    legacy = avatar("a legacy reference", {"cid": small["ref"]["$link"], "mimeType": "image/png"})
    await writer.expect_refused("legacy", legacy, METHODS[:1], or_stores=writer.draft())

    with ctx.attempt("within", "max-size"):
        largest = await upload(alice, png(salt, _AVATAR_BYTES))
        await writer.expect_all_accepted("within", avatar("an avatar of 1,000,000 bytes", largest))
        over = await upload(alice, png(salt, _AVATAR_BYTES + 1))
        await writer.expect_refused("max-size", avatar("an avatar of 1,000,001 bytes", over))
        await writer.expect_refused(
            "misstated", avatar("a large file called small", {**over, "size": 9}), METHODS[:1]
        )
    await writer.expect_intact("intact")
    with ctx.attempt("pattern"):
        posts = await validating_writer(ctx, alice, POST)
        embed = {"$type": "app.bsky.embed.images", "images": [{"image": small, "alt": ""}]}
        await posts.expect_all_accepted("pattern", {"a post's PNG": posts.draft({"embed": embed})})
