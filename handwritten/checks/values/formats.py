"""String formats inside validated records, at the boundaries that the specification draws."""

from atcontract.handwritten.kit.cases import case_check
from atcontract.handwritten.kit.known_lexicons import (
    LIST_ITEM,
    POST,
    VERIFICATION,
    format_cases,
    validating_writer,
)
from atcontract.runner.dsl import Context, must, should

_DAY = "2021-06-15"
_LABEL = "a" * 63
_LONGEST_HANDLE = f"{_LABEL}.{_LABEL}.{_LABEL}.{'a' * 49}.example.com"
_LONGEST_DID = "did:example:".ljust(2048, "a")

VALID = {
    "datetime": [
        *(f"{_DAY}T08:30:59{fraction}Z" for fraction in ("", ".5", ".500", ".1234567891234")),
        *(f"{_DAY}T00:00:00.000{offset}" for offset in ("+00:00", "+05:45", "-11:00")),
        "2020-02-29T23:59:59.999Z",
        "1969-12-31T23:59:59.000Z",
    ],
    "did": ["did:example:A-b_c.d", "did:x:y", "did:example:a::b", _LONGEST_DID],
    "handle": [
        "8.example.com",
        "Mixed-Case.Example.COM",
        "xn--nxasmq6b.example.com",
        "reserved.example",
        _LONGEST_HANDLE,
    ],
    "at-uri": ["at://example.com", "at://did:example:a/com.example.someThing/a:b~c"],
}
INVALID = {
    "datetime": [
        f"{_DAY}T08:30:59.000",
        f"{_DAY}T08:30Z",
        f"{_DAY}t08:30:59.000Z",
        f"{_DAY}T08:30:59.000z",
        f"{_DAY} 08:30:59.000Z",
        f"{_DAY}T08:30:59.000-00:00",
        f"{_DAY}T08:30:59.000+0100",
    ],
    "did": ["did:Example:a", "did:example:a:", "did:example:a#b", "did:x:y\n", f"{_LONGEST_DID}a"],
    "handle": [
        "dotless",
        "example.1com",
        "a-.example.com",
        "a_b.example.com",
        f"a{_LABEL}.example.com",
        _LONGEST_HANDLE.replace(".example", "a.example"),
    ],
    "at-uri": ["https://example.com/a", "at://example.com/not-an-nsid/a"],
}
IMPOSSIBLE = ["2021-00-15T08:30:59.000Z", "2021-02-30T08:30:59.000Z", f"{_DAY}T25:30:59.000Z"]


@case_check(
    "lexicon.format.datetime",
    rationale="Date libraries differ at the edges, and a timestamp that is rewritten on the way "
    "in changes the record's hash.",
    expectations=[
        must("valid", "A datetime of any precision or offset is kept as written.", cites="LEX-15"),
        must("invalid", "A datetime outside the syntax is refused.", cites="LEX-14"),
        should("impossible", "A date or time that cannot exist is refused.", cites="LEX-16"),
    ],
)
async def datetime(ctx: Context) -> None:
    """Validation draws the datetime format where the specification does."""
    writer = await validating_writer(ctx, await ctx.account("alice"), POST)
    await writer.expect_each_method_accepts(
        "valid", format_cases(writer, "datetime", VALID["datetime"])
    )
    await writer.expect_refused("invalid", format_cases(writer, "datetime", INVALID["datetime"]))
    await writer.expect_refused("impossible", format_cases(writer, "datetime", IMPOSSIBLE))


@case_check(
    "lexicon.format.identifiers",
    rationale="Records name accounts and other records by these strings, including kinds that "
    "the server itself cannot resolve.",
    expectations=[
        should("valid-did", "A DID of any method is accepted.", cites="ID-03"),
        must("invalid-did", "A malformed or overlong DID is refused.", cites="ID-02"),
        should("valid-handle", "A well-formed handle is accepted.", cites="LEX-17"),
        must("invalid-handle", "A malformed or overlong handle is refused.", cites="ID-08"),
        should("valid-at-uri", "A well-formed AT URI is accepted.", cites="LEX-17"),
        must("invalid-at-uri", "A malformed AT URI is refused.", cites="LEX-06"),
    ],
)
async def identifiers(ctx: Context) -> None:
    """Validation draws the DID, handle and AT URI formats where the specification does."""
    alice = await ctx.account("alice")
    for collection, formats in ((LIST_ITEM, ["did", "at-uri"]), (VERIFICATION, ["handle"])):
        with ctx.attempt(*(f"{kind}-{name}" for name in formats for kind in ("valid", "invalid"))):
            writer = await validating_writer(ctx, alice, collection)
            for name in formats:
                await writer.expect_each_method_accepts(
                    f"valid-{name}", format_cases(writer, name, VALID[name])
                )
                await writer.expect_refused(
                    f"invalid-{name}", format_cases(writer, name, INVALID[name])
                )
