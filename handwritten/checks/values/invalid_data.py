"""Data that breaks the data model is refused, whatever the validation mode."""

from atcontract.handwritten.checks.values.round_trip import LINK
from atcontract.handwritten.kit.cases import ABSENT, INTACT, METHODS, CaseWriter, case_check
from atcontract.handwritten.kit.media import png
from atcontract.runner.dsl import Context, must, should


@case_check(
    "data.invalid.refused",
    rationale="A record outside the data model stops the indexers that decode it, and stays in "
    "every export of the repository.",
    expectations=[
        must("float", "A fractional number is refused, at any depth.", cites=["DATA-02", "LEX-08"]),
        must("integer", "An integer beyond 64 bits is refused.", cites=["DATA-03", "LEX-08"]),
        must("link", "A malformed $link object is refused.", cites="LEX-08"),
        must("bytes", "A malformed $bytes object is refused.", cites="LEX-08"),
        must("blob", "A malformed blob object is refused, at any depth.", cites="LEX-08"),
        must("type", "A record is not stored unless its $type is a plain NSID.", cites="LEX-03"),
        should("other-type", "A record whose $type is another NSID is not stored.", cites="LEX-18"),
        INTACT,
    ],
)
async def refused(ctx: Context) -> None:
    """Values outside the data model are refused by each write method."""
    alice = await ctx.account("alice")
    writer = CaseWriter(ctx, alice, validate=False)
    optimistic = writer.validating(None)

    # A blob that the account has, so that its shape is the only reason to refuse it.
    file = png(writer.collection)
    upload = await alice.upload(file.data, file.declared)
    blob = upload.get("blob") if isinstance(upload.get("blob"), dict) else file.reference
    invalid: dict[str, dict[str, object]] = {
        "float": {
            "1.5": 1.5,
            "-0.25 in an array": [1, -0.25],
            "1e-07, nested": [{"a": {"b": 1e-7}}],
        },
        "integer": {"2^63": 2**63, "2^64": 2**64, "-2^64": [-(2**64)]},
        "link": {
            "a $link that is no CID": {"$link": "not-a-cid"},
            "a $link that is a number": [{"$link": 7}],
            "a $link that is cut short": {"$link": LINK["$link"][:-8]},
        },
        "bytes": {
            "$bytes that are not base64": {"$bytes": "not base64!"},
            "$bytes that are a boolean": [{"$bytes": True}],
        },
        "blob": {
            "a blob with no ref": {key: value for key, value in blob.items() if key != "ref"},
            "a blob whose size is a string": {**blob, "size": str(len(file.data))},
            "a blob whose ref is a string": [{"inner": {**blob, "ref": file.cid}}],
            "a blob whose mimeType is null": {"inner": [{**blob, "mimeType": None}]},
        },
    }
    for id, values in invalid.items():
        cases = {case: writer.draft({"value": value}) for case, value in values.items()}
        await writer.expect_refused(id, cases, METHODS)
        await optimistic.expect_refused(id, dict([*cases.items()][:1]), METHODS[:1])
    for each, methods in ((writer, METHODS), (optimistic, METHODS[:1])):
        name = each.collection
        for id, types in (("type", [f"{name}#main", 7]), ("other-type", [f"{name}Other"])):
            cases = {f"the $type {value!r}": each.draft({"$type": value}) for value in types}
            await each.expect_refused(id, cases, methods, or_stores=each.draft())
        # A server may fill it in, so each method gets a key of its own.
        for method in methods[:3]:
            untyped = {"no $type": each.draft({"$type": ABSENT})}
            await each.expect_refused("type", untyped, [method], or_stores=each.draft())
    await writer.expect_intact("intact")
