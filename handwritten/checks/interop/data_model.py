"""The data-model vectors, each as a field of a record."""

from typing import Any

from atcontract.handwritten.checks.interop.vectors import read_entries
from atcontract.handwritten.kit.blobs import upload
from atcontract.handwritten.kit.cases import METHODS, CaseWriter, case_check, has_blob, parts_of
from atcontract.handwritten.kit.media import png
from atcontract.protocol import data_model
from atcontract.protocol.errors import ProtocolError
from atcontract.runner.dsl import Context, Skip, must, should

_FIXTURES, _VALID, _INVALID = (
    f"data-model/data-model-{name}.json" for name in ("fixtures", "valid", "invalid")
)
_ACCEPTED = [f"interop:{_FIXTURES}", f"interop:{_VALID}"]


@case_check(
    "interop.data-model",
    authority="interop",
    rationale="Implementations that encode a value differently give one record two addresses.",
    expectations=[
        must("valid", "Each valid data-model vector is accepted.", cites=_ACCEPTED),
        must(
            "unchanged",
            "Each valid vector gets the right CID and reads back as written.",
            cites=_ACCEPTED,
        ),
        must("invalid", "Each invalid data-model vector is refused.", cites=f"interop:{_INVALID}"),
        should(
            "ambiguous",
            "An inner $type that is no name, or a $link or $bytes with other keys, is refused.",
            cites=f"interop:{_INVALID}",
        ),
    ],
)
async def vectors(ctx: Context) -> None:
    """The server agrees with the data-model vectors."""
    valid = _named(ctx, _FIXTURES) | _named(ctx, _VALID)
    invalid = _named(ctx, _INVALID)
    alice = await ctx.account("alice")
    writer = CaseWriter(ctx, alice, validate=False)
    try:
        blob = await upload(alice, png(writer.collection))
    except Skip:
        blob = None

    drafts = {
        case: writer.draft({"value": _with_blob(value, blob)})
        for case, value in valid.items()
        if _broken_rule(value) is None
        and not any(isinstance(part, float) for part in parts_of(value))
        and (blob or not has_blob(value))
    }
    accepted = await writer.expect_all_accepted("valid", drafts, unchanged="unchanged")
    await writer.expect_listed("unchanged", accepted)

    for case, value in invalid.items():
        # As a field, a value that is no object would be valid.
        if isinstance(value, dict) and (rule := _broken_rule(value)):
            plain = rule != "LEX-03" and not any(map(_has_extra_keys, parts_of(value)))
            draft = writer.draft({"value": _with_blob(value, blob)})
            await writer.expect_refused(
                "invalid" if plain else "ambiguous", {case: draft}, METHODS[:1]
            )


def _named(ctx: Context, file: str) -> dict[str, Any]:
    entries = enumerate(read_entries(ctx.settings, file), 1)
    return {f"{file}: {entry.get('note', number)}": entry["json"] for number, entry in entries}


def _broken_rule(value: Any) -> str | None:
    try:
        data_model.validate(data_model.from_json(value))
    except ProtocolError as problem:
        return problem.rule
    return None


def _has_extra_keys(value: Any) -> bool:
    return isinstance(value, dict) and len(value) > 1 and bool(value.keys() & {"$link", "$bytes"})


def _with_blob(value: Any, blob: dict[str, Any] | None) -> Any:
    """Point references at a blob that the account has, keeping whatever is wrong with them."""
    if isinstance(value, list):
        return [_with_blob(item, blob) for item in value]
    if not isinstance(value, dict):
        return value
    if blob and value.get("$type") == "blob":
        return {k: blob[k] if type(v) is type(blob.get(k, ...)) else v for k, v in value.items()}
    return {key: _with_blob(item, blob) for key, item in value.items()}
