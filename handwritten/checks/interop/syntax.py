"""The syntax vectors: as keys, as collections, and in fields of records that a server validates."""

from atcontract.handwritten.checks.interop.screening import is_disputed, naming_nobody
from atcontract.handwritten.checks.interop.vectors import read_lines
from atcontract.handwritten.kit.cases import DISPOSABLE, METHODS, Cases, CaseWriter
from atcontract.handwritten.kit.known_lexicons import (
    collection_for,
    format_cases,
    validating_writer,
)
from atcontract.runner.dsl import Check, Context, must, should


def usable(ctx: Context, format: str, file: str, *, valid: bool) -> list[str]:
    texts = (naming_nobody(format, text) for text in read_lines(ctx.settings, file))
    return [text for text in texts if not is_disputed(format, text, valid=valid)]


def _drafts(writer: CaseWriter, format: str, texts: list[str]) -> Cases:
    if format == "record-key":
        return writer.under_keys(texts)
    return writer.in_collections(texts) if format == "nsid" else format_cases(writer, format, texts)


def _check(format: str, noun: str) -> Check:
    stem = f"syntax/{format.replace('-', '')}"
    files = {"valid": f"{stem}_syntax_valid.txt", "invalid": f"{stem}_syntax_invalid.txt"}
    # What the specification only recommends stays a should: taking every key (one page leaves
    # out the colon) and every identifier, and holding a key to its lexicon's type.
    accepting = must if format in ("nsid", "datetime", "language", "uri") else should
    refusing = should if format == "tid" else must
    rules = {
        "valid": (accepting, f"Each valid {noun} is accepted as written."),
        "invalid": (refusing, f"Each invalid {noun} is refused."),
    }
    if format == "datetime":
        files["impossible"] = f"{stem}_parse_invalid.txt"
        rules["impossible"] = (should, "Each datetime that cannot exist is refused.")
    if format == "cid":
        # None of its valid vectors is a CID that the data model allows.
        del files["valid"], rules["valid"]

    async def body(ctx: Context) -> None:
        vectors = {id: usable(ctx, format, file, valid=id == "valid") for id, file in files.items()}
        alice = await ctx.account("alice")
        if format in ("record-key", "nsid"):
            # Unvalidated, so that the server looks up no lexicon under these domains.
            writer = CaseWriter(ctx, alice, validate=False)
        else:
            writer = await validating_writer(ctx, alice, collection_for(format))
        for id, texts in vectors.items():
            cases = _drafts(writer, format, texts)
            if id == "valid":
                await writer.expect_all_accepted(id, cases)
            else:
                await writer.expect_refused(id, cases, METHODS[:1])

    return Check(
        f"interop.syntax.{format}",
        f"The server agrees with the {noun} vectors.",
        tier=1,
        mode="mutate",
        authority="interop",
        rationale="Implementations that draw a format differently refuse each other's records.",
        expectations=[
            level(id, rule, cites=f"interop:{files[id]}") for id, (level, rule) in rules.items()
        ],
        body=body,
        requires=DISPOSABLE,
    )


CHECKS = [
    _check("at-uri", "AT URI"),
    _check("cid", "CID"),
    _check("datetime", "datetime"),
    _check("did", "DID"),
    _check("handle", "handle"),
    _check("language", "language tag"),
    _check("nsid", "NSID"),
    _check("record-key", "record key"),
    _check("tid", "TID"),
    _check("uri", "URI"),
]
