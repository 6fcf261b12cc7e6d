"""The three validation modes, and what validation enforces."""

from typing import Any

from atcontract.client.endpoints import APPLY_WRITES
from atcontract.handwritten.kit.cases import (
    ABSENT,
    CREATING,
    METHODS,
    Cases,
    CaseWriter,
    case_check,
)
from atcontract.handwritten.kit.known_lexicons import CREATED_AT, POST, facet, validating_writer
from atcontract.handwritten.kit.reading import get_record
from atcontract.handwritten.kit.writer import Draft, Method, result
from atcontract.runner.dsl import Context, must, should

_TAG = "app.bsky.richtext.facet#tag"
# One grapheme each: 8 bytes in 2 code points, and 25 bytes in 7.
_FLAG = "\U0001f1e6\U0001f1f6"
_FAMILY = "\U0001f468\u200d\U0001f469\u200d\U0001f467\u200d\U0001f466"


@case_check(
    "lexicon.validation.unknown",
    rationale="New applications store records whose lexicon no server has seen, and have to be "
    "told truthfully whether anything checked them.",
    expectations=[
        must(
            "required", "With validate true, a record of unknown type is refused.", cites="LEX-05"
        ),
        must(
            "optimistic",
            "With validate unset, a record of unknown type is accepted.",
            cites="LEX-09",
        ),
        must("off", "With validate false, a record of unknown type is accepted.", cites="LEX-07"),
        must("status", "A record that nothing checked is not called valid.", cites="LEX-10"),
    ],
)
async def unknown(ctx: Context) -> None:
    """A record with no known lexicon is refused only when validation is demanded."""
    optimistic = CaseWriter(ctx, await ctx.account("alice"))
    required, off = optimistic.validating(True), optimistic.validating(False)
    for method in METHODS:
        with ctx.attempt("required", "optimistic", "off"):
            usual = await optimistic.control(method)
            place = off if not (await optimistic.control(Method.CREATE)).ok else optimistic
            draft = await place.placed(method, place.draft({"validate": False}))
            unchecked = await off.write(method, draft)
            control = usual if usual.ok else unchecked
            for id, writer, reply in (("optimistic", optimistic, usual), ("off", off, unchecked)):
                note = writer.describe("an unknown type", method)
                if control.ok and ctx.expect_ok(id, reply, note=note):
                    status = result(reply, "validationStatus")
                    ctx.expect("status", status, differs_from="valid", on=reply, note=note)
            draft = await place.placed(method, place.draft({"validate": True}))
            note = required.describe("an unknown type", method)
            ctx.expect_refused(
                "required", await required.write(method, draft), control=control, note=note
            )
            control.require()


@case_check(
    "lexicon.validation.known",
    rationale="Clients rely on validation to keep bad records out, and on turning it off to write "
    "under a newer lexicon than the server has.",
    expectations=[
        must("required", "With validate true, an invalid record is refused.", cites="LEX-06"),
        must("optimistic", "With validate unset, an invalid record is refused.", cites="LEX-06"),
        must("batch", "Every record of a batch is validated.", cites="LEX-06"),
        must("off", "With validate false, an invalid record is accepted.", cites="LEX-07"),
        must("status", "A record that nothing checked is not called valid.", cites="LEX-10"),
        should("reported", "A record that was validated is not called unknown.", cites="LEX-10"),
    ],
)
async def known(ctx: Context) -> None:
    """A known lexicon is enforced by each write method, unless validation is turned off."""
    required = await validating_writer(ctx, await ctx.account("alice"), POST)
    optimistic, off = required.validating(None), required.validating(False)
    case = "a post whose text is a number"

    def invalid() -> Draft:
        return required.draft({"text": 7})

    for method in METHODS:
        for id, writer in (("required", required), ("optimistic", optimistic)):
            await writer.expect_refused(id, {case: invalid()}, [method])
            with ctx.attempt("reported"):
                control = (await writer.control(method)).require()
                status = result(control, "validationStatus")
                note = writer.describe("a post", method)
                ctx.expect("reported", status, differs_from="unknown", on=control, note=note)
        draft = await required.placed(method, invalid())
        if reply := await off.expect_accepted("off", method, case, draft):
            status, note = result(reply, "validationStatus"), off.describe(case, method)
            ctx.expect("status", status, differs_from="valid", on=reply, note=note)

    other = optimistic.draft(collection=ctx.collection())
    reply = await optimistic.send(APPLY_WRITES, other, optimistic.draft(), invalid())
    control = await optimistic.send(
        APPLY_WRITES, optimistic.draft(), optimistic.draft(collection=other.collection)
    )
    ctx.expect_refused("batch", reply, control=control, note=f"{case}, last of three")
    if control.ok:
        status = result(control, "validationStatus", 1)
        ctx.expect("status", status, differs_from="valid", note="an unknown type after a post")


@case_check(
    "lexicon.validation.constraints",
    rationale="A validator that is too lax lets in records that applications drop, and one that "
    "is too strict refuses people's posts.",
    expectations=[
        must("structure", "Required fields, types and bounds are enforced.", cites="LEX-06"),
        must("within-limits", "Values exactly at a lexicon's limit are accepted.", cites="LEX-11"),
        must("graphemes", "maxGraphemes is enforced.", cites="LEX-11"),
        must("bytes", "maxLength is enforced in UTF-8 bytes.", cites="LEX-11"),
        should("open-union", "An open union takes a type that it does not list.", cites="LEX-12"),
        should("extra-fields", "Fields that the lexicon lacks are kept.", cites="LEX-13"),
    ],
)
async def constraints(ctx: Context) -> None:
    """Validation enforces what a lexicon says, and no more."""
    writer = await validating_writer(ctx, await ctx.account("alice"), POST)

    def posts(cases: dict[str, dict[str, Any]]) -> Cases:
        return {case: writer.draft(fields) for case, fields in cases.items()}

    tag = {"$type": _TAG, "tag": "atcontract"}
    at_limits = {
        "300 letters": {"text": "a" * 300},
        "300 graphemes of two code points": {"text": _FLAG * 150 + "e\u0301" * 150},
        "3,000 bytes": {"text": _FAMILY * 120},
        "no text": {"text": ""},
        "three languages, and a facet from byte 0": {"langs": ["en", "ja", "pt-BR"], **facet(tag)},
    }
    await writer.expect_each_method_accepts("within-limits", posts(at_limits))
    future = {"$type": "com.example.atcontract.defs#future", "text": 7}
    unions = {"an unknown embed": {"embed": future}, "an unknown facet feature": facet(future)}
    await writer.expect_each_method_accepts("open-union", posts(unions))
    extras = {"at the top": {"extra": [1]}, "in a union member": facet({**tag, "extra": None})}
    await writer.expect_each_method_accepts("extra-fields", posts(extras))

    await writer.expect_refused("graphemes", posts({"301 letters": {"text": "a" * 301}}))
    await writer.expect_refused(
        "bytes", posts({"3,001 bytes, 121 graphemes": {"text": _FAMILY * 120 + "a"}})
    )
    broken = {
        "no text field": {"text": ABSENT},
        "a null text": {"text": None},
        "a string for an array": {"langs": "en"},
        "four languages": {"langs": ["en", "ja", "de", "fr"]},
        "a number in an array of strings": {"langs": ["en", 7]},
        "an integer under its minimum": facet(tag, start=-1),
        "a union member with no $type": facet({"tag": "atcontract"}),
        "a union member that lacks a required field": facet({"$type": _TAG}),
    }
    await writer.expect_refused("structure", posts(broken))


@case_check(
    "lexicon.validation.keys",
    rationale="Applications look for a profile under one key only, and expect TIDs on posts.",
    expectations=[
        should("literal", "A collection with a literal key takes no other.", cites="SYN-06"),
        should("tid", "A collection keyed by TID takes no other kind of key.", cites="SYN-11"),
    ],
)
async def keys(ctx: Context) -> None:
    """Validation holds a record to its lexicon's key type."""
    alice = await ctx.account("alice")
    posts = await validating_writer(ctx, alice, POST)
    await posts.expect_refused("tid", {"the key 'self'": posts.draft(rkey="self")}, CREATING)

    fields = {"createdAt": CREATED_AT}
    profiles = CaseWriter(ctx, alice, "app.bsky.actor.profile", fields, validate=True)
    own = profiles.draft(rkey="self")
    existing = await get_record(ctx.xrpc, alice.did, own.path)
    if existing.ok:
        # The account's profile is put back as it is, and stays.
        place = {"collection": own.collection, "rkey": own.rkey, "validate": True}
        control = await alice.repo("putRecord", record=existing.need(dict, "value"), **place)
    else:
        control = await profiles.write(Method.CREATE, own)
    for method, rkey in ((Method.CREATE, None), (Method.PUT, "Self")):
        draft = profiles.draft(rkey=rkey)
        note = profiles.describe(f"a profile under {draft.rkey}", method)
        ctx.expect_refused(
            "literal", await profiles.write(method, draft), control=control, note=note
        )
