"""Deriving a contract's variants from its lexicon."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from atcontract.codegen.compile.variants_samples import (
    NoSample,
    field_sample,
    member_sample,
    sample,
)
from atcontract.codegen.compile.variants_scalars import constraint_variants
from atcontract.codegen.read.document import Node
from atcontract.codegen.read.lexicons import Lexicons, resolve
from atcontract.codegen.read.prose import is_deprecated
from atcontract.protocol.errors import InputError
from atcontract.runner.contracts import paths
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import JSON, Contract
from atcontract.runner.contracts.variants import Variant

MAX_VARIANTS = 20_000
MAX_TEXT = 3_000_000
"""Characters in all the paths and sample values of one contract."""
UNKNOWN_FIELD = "notInTheLexicon"


def derive_contract(lexicons: Lexicons, nsid: str, models: str) -> Contract:
    """The contract of an endpoint or a record type, whose models are in the module `models`."""
    main = lexicons[nsid]["defs"]["main"]
    variants, size = [], 0
    try:
        for variant in _variants(lexicons, nsid, main):
            variants.append(variant)
            size += len(variant.path) + len(repr(variant.detail))
            if len(variants) > MAX_VARIANTS or size > MAX_TEXT:
                raise InputError(
                    f"{nsid} nests so deeply that it has over {MAX_VARIANTS} variants, or over "
                    f"{MAX_TEXT:,} characters of samples, which is the limit."
                )
    except NoSample as error:
        raise InputError(f"{nsid}: {error}") from None
    except RecursionError:
        raise InputError(f"{nsid} has too long a chain of refs to follow.") from None
    return Contract(
        main["type"],
        nsid,
        models,
        accepts=[variant for variant in variants if variant.kind.valid],
        rejects=[variant for variant in variants if not variant.kind.valid],
        input=main.get("input", {}).get("encoding"),
        output=main.get("output", {}).get("encoding"),
        errors=[error["name"] for error in main.get("errors", ())],
        pages=_paged_field(lexicons, main),
        deprecated=is_deprecated(main),
    )


def _variants(lexicons: Lexicons, nsid: str, main: Node) -> Iterator[Variant]:
    params = main.get("parameters", {"type": "params"})
    body = main.get("input", {}).get("schema")
    if main["type"] == "record":
        body = {"type": "ref", "ref": f"{nsid}#main"}
    samples = {
        "params": sample(lexicons, params) or None,
        "body": body and sample(lexicons, body),
    }
    yield v.only_required(**{part: value for part, value in samples.items() if value is not None})

    walk = _Walk(lexicons, nsid)
    in_url = replace(walk, in_url=True)
    if main["type"] in ("query", "subscription"):
        yield from in_url.fields(params, "")
        yield from _unknown_field(params)
    else:
        yield from in_url.fields(params, paths.PARAMETER)
    if body:
        yield from walk.value(body, "")
        yield from _unknown_field(_dereferenced(lexicons, body))
    if main["type"] in ("query", "procedure"):
        yield from _transport(main, has_required_fields=bool(samples["body"]))


def _unknown_field(owner: Node) -> Iterator[Variant]:
    if UNKNOWN_FIELD not in owner.get("properties", ()):
        yield v.unknown_field(UNKNOWN_FIELD, "text")


def _transport(main: Node, *, has_required_fields: bool) -> Iterator[Variant]:
    encoding = main.get("input", {}).get("encoding")
    yield v.wrong_method()
    if encoding not in (None, "*/*"):
        yield v.wrong_content_type()
    if encoding == JSON:
        yield v.malformed_json()
    if has_required_fields:
        yield v.missing_body()
    yield v.no_credentials()
    yield v.bad_credentials()


@dataclass(frozen=True)
class _Walk:
    lexicons: Lexicons
    nsid: str
    in_url: bool = False
    within: tuple[str, ...] = ()
    """The refs that led here. A recursive definition is entered once."""

    def value(self, schema: Node, path: str) -> Iterator[Variant]:
        target = _dereferenced(self.lexicons, schema)
        type_ = target["type"]
        # In a URL, anything is a string, and any single value is a list of one.
        if not self.in_url or type_ in ("integer", "boolean"):
            yield v.wrong_type(path, "object" if type_ in ("union", "unknown") else type_)
        if type_ == "integer":
            yield v.fraction(path)
        yield from constraint_variants(target, path, in_url=self.in_url)
        yield from self._inside(schema, path)

    def fields(self, owner: Node, path: str) -> Iterator[Variant]:
        for name, schema in owner.get("properties", {}).items():
            field = paths.join(path, paths.field_step(name))
            if name not in owner.get("required", ()):
                yield v.optional(field, field_sample(self.lexicons, schema, owner))
            elif "default" not in _dereferenced(self.lexicons, schema):
                # Where there is a default, a server may fill it in.
                yield v.missing(field)
            if name in owner.get("nullable", ()):
                yield v.nullable(field)
            elif not self.in_url:
                yield v.null(field)
            yield from self.value(schema, field)

    def _inside(self, schema: Node, path: str) -> Iterator[Variant]:
        match schema["type"]:
            case "ref" if schema["ref"] not in self.within:
                deeper = replace(self, within=(*self.within, schema["ref"]))
                yield from deeper._inside(_dereferenced(self.lexicons, schema), path)
            case "object":
                yield from self.fields(schema, path)
            case "array" if schema.get("maxLength") != 0:
                first = paths.join(path, paths.ITEM)
                yield v.item(first, sample(self.lexicons, schema["items"]))
                yield from self.value(schema["items"], first)
            case "union":
                yield from self._members(schema, path)

    def _members(self, union: Node, path: str) -> Iterator[Variant]:
        yield v.untyped(path)
        yield v.unlisted_member(path) if union.get("closed") else v.unknown_member(path)
        for ref in union["refs"]:
            member = paths.join(path, paths.member_step(ref, self.nsid))
            yield v.member(member, member_sample(self.lexicons, ref))
            yield from self._inside({"type": "ref", "ref": ref}, member)


def _dereferenced(lexicons: Lexicons, schema: Node) -> Node:
    target = resolve(lexicons, schema["ref"]) if schema["type"] == "ref" else schema
    return dict(target["record"]) if target["type"] == "record" else target


def _paged_field(lexicons: Lexicons, main: Node) -> str | None:
    """The one list that a query returns beside a cursor, if it takes a cursor and a limit."""
    output = main.get("output", {}).get("schema")
    params = main.get("parameters", {})
    optional = params.get("properties", {}).keys() - params.get("required", ())
    if main["type"] != "query" or output is None or not optional >= {"cursor", "limit"}:
        return None
    fields = _dereferenced(lexicons, output).get("properties", {})
    lists = [name for name, schema in fields.items() if schema["type"] == "array"]
    return lists[0] if "cursor" in fields and len(lists) == 1 else None
