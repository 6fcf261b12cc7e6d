"""Data that breaks the data model is refused, whatever the validation mode."""

from atcontract.handwritten.checks.values.round_trip import LINK
from atcontract.handwritten.kit.cases import METHODS, CaseWriter
from atcontract.handwritten.kit.media import png
from atcontract.runner.dsl import Context, Needs, check, must


@check(
    "data.invalid.refused",
    tier=1,
    mode="mutate",
    authority="spec",
    rationale="A record outside the data model stops the indexers that decode it, and stays in "
    "every export of the repository.",
    expectations=[
        must("float", "A fractional number is refused, at any depth.", cites=["DATA-02", "LEX-08"]),
        must("integer", "An integer beyond 64 bits is refused.", cites=["DATA-03", "LEX-08"]),
        must("link", "A malformed $link object is refused.", cites="LEX-08"),
        must("bytes", "A malformed $bytes object is refused.", cites="LEX-08"),
        must("blob", "A malformed blob object is refused, at any depth.", cites="LEX-08"),
        must("type", "A record whose $type is not its collection is not stored.", cites="LEX-03"),
    ],
    requires=Needs(accounts=["alice"], kind="disposable"),
)
async def refused(ctx: Context) -> None:
    """Values outside the data model are refused by each write method."""
    alice = await ctx.account("alice")
    writer = CaseWriter(ctx, alice, validate=False)
    optimistic = writer.validating(None)

    async def refuses(id: str, values: dict[str, object]) -> None:
        cases = {case: writer.draft({"value": value}) for case, value in values.items()}
        await writer.expect_refused(id, cases, METHODS)
        first = next(iter(values))
        await optimistic.expect_refused(id, {first: optimistic.draft({"value": values[first]})})

    floats = {"1.5": 1.5, "-0.25 in an array": [1, -0.25], "1e-07, nested": [{"a": {"b": 1e-7}}]}
    await refuses("float", floats)
    await refuses("integer", {"2^63": 2**63, "2^64": 2**64, "-2^64": [-(2**64)]})
    await refuses(
        "link",
        {
            "a $link that is no CID": {"$link": "not-a-cid"},
            "a $link that is a number": [{"$link": 7}],
            "a $link that is cut short": {"$link": LINK["$link"][:-8]},
        },
    )
    await refuses(
        "bytes",
        {
            "$bytes that are not base64": {"$bytes": "not base64!"},
            "$bytes that are a boolean": [{"$bytes": True}],
        },
    )
    for each, methods in ((writer, METHODS), (optimistic, METHODS[:1])):
        types = (f"{each.collection}Other", f"{each.collection}#main", 7)
        cases = {f"the $type {name!r}": each.draft({"$type": name}) for name in types}
        await each.expect_refused("type", cases, methods, or_stores=each.draft())

    # A blob that the account has, so that its shape is the only reason to refuse it.
    sample = png(writer.collection)
    upload = await alice.upload(sample.data, sample.declared)
    blob = upload.get("blob") if isinstance(upload.get("blob"), dict) else sample.reference
    await refuses(
        "blob",
        {
            "a blob with no ref": {key: value for key, value in blob.items() if key != "ref"},
            "a blob whose size is a string": {**blob, "size": str(len(sample.data))},
            "a blob whose ref is a string": [{"inner": {**blob, "ref": sample.cid}}],
            "a blob whose mimeType is null": {"inner": [{**blob, "mimeType": None}]},
        },
    )
