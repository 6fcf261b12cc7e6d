"""Records under a lexicon that the run publishes, for a server that resolves lexicons."""

from dataclasses import replace
from typing import Any

from atcontract.handwritten.checks.values.round_trip import LINK
from atcontract.handwritten.kit.blobs import upload
from atcontract.handwritten.kit.cases import DISPOSABLE, Cases, CaseWriter, case_check
from atcontract.handwritten.kit.lexicon_authority import lexicon_authority
from atcontract.handwritten.kit.media import png
from atcontract.handwritten.kit.writer import Method
from atcontract.runner.dsl import Context, must

# What the Bluesky lexicons, which servers have built in, use little or not at all.
_FIELDS: dict[str, dict[str, Any]] = {
    "anyFile": {"type": "blob", "accept": ["*/*"]},
    "picture": {"type": "blob", "accept": ["text/plain", "image/*"]},
    "sound": {"type": "blob", "accept": ["audio/*"]},
    "attachment": {"type": "blob"},
    "raw": {"type": "bytes", "minLength": 2, "maxLength": 4},
    "link": {"type": "cid-link"},
    "anything": {"type": "unknown"},
    "yes": {"type": "boolean", "const": True},
    "level": {"type": "integer", "enum": [-1, 0, 1]},
    "size": {"type": "string", "enum": ["small", "large"]},
    "hint": {"type": "string", "knownValues": ["usual"]},
    "maybe": {"type": "string"},
    "item": {"type": "ref", "ref": "#item"},
    "choice": {"type": "union", "refs": ["#item"], "closed": True},
}
_RECORD = {"type": "object", "properties": _FIELDS, "nullable": ["maybe"]}
_ITEM = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}


@case_check(
    "lexicon.validation.published",
    rationale="A server that resolves lexicons meets every part of the schema language, and what "
    "it reads wrongly keeps a whole application's records out.",
    expectations=[
        must("valid", "A record that keeps its published lexicon is accepted.", cites="LEX-19"),
        must("invalid", "A published lexicon that the server uses is enforced.", cites="LEX-06"),
    ],
    requires=replace(DISPOSABLE, options=["lexicon_authority"]),
)
async def published(ctx: Context) -> None:
    """Each type of the schema language is validated as it is specified, or not at all."""
    authority = await ctx.use(lexicon_authority)
    writer = CaseWriter(ctx, await ctx.account("alice"))
    nsid = writer.collection
    authority.publish(nsid, main={"type": "record", "key": "tid", "record": _RECORD}, item=_ITEM)
    file = await upload(writer.account, png(nsid))

    def records(fields: dict[str, dict[str, Any]]) -> Cases:
        return {case: writer.draft(each) for case, each in fields.items()}

    control = await writer.control(Method.CREATE)
    if not control.ok:
        # The lexicon is to blame only if a record without one is accepted.
        await writer.account.write()
    if not ctx.expect_ok("valid", control, note="a record with no optional field"):
        return
    valid = {
        "a PNG under the accept */*": {"anyFile": file},
        "a PNG under a second pattern, image/*": {"picture": file},
        "a PNG where accept is not given": {"attachment": file},
        "bytes at their maxLength, which base64 makes longer": {"raw": {"$bytes": "AQIDBA"}},
        "a cid-link": {"link": LINK},
        "an object with no $type as unknown": {"anything": {"n": [1]}},
        "a const, and members of enums": {"yes": True, "level": 0, "size": "large"},
        "a string outside knownValues": {"hint": "unusual"},
        "null in a nullable field": {"maybe": None},
        "a local ref": {"item": {"n": 1}},
        "a member of a closed union": {"choice": {"$type": f"{nsid}#item", "n": 1}},
    }
    await writer.expect_each_method_accepts("valid", records(valid))
    if control.get("validationStatus") != "valid":
        ctx.unevaluated(
            "invalid", "the server does not validate by lexicons that it has to resolve"
        )
        return
    invalid = {
        "a PNG under the accept audio/*": {"sound": file},
        "bytes under their minLength": {"raw": {"$bytes": "AQ"}},
        "a string as a cid-link": {"link": LINK["$link"]},
        "false for a const of true": {"yes": False},
        "an integer outside its enum": {"level": 2},
        "a string outside its enum": {"size": "medium"},
        "null in a field that is not nullable": {"hint": None},
        "a local ref that lacks a required field": {"item": {}},
        "an unlisted type in a closed union": {"choice": {"$type": f"{nsid}#other", "n": 1}},
    }
    await writer.expect_refused("invalid", records(invalid))
