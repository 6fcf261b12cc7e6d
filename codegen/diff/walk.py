"""Walking two versions of a lexicon side by side."""

import json
from typing import NamedTuple

from atcontract.codegen.diff.keywords import compare_keywords, compare_members, compare_prose
from atcontract.codegen.diff.rules import Differences, Place
from atcontract.codegen.read.document import Node
from atcontract.codegen.read.grammar import ENDPOINT_TYPES
from atcontract.codegen.read.lexicons import Lexicons, main_type, resolve
from atcontract.codegen.read.prose import has_prose, without_prose

_NO_PARAMETERS = {"type": "params", "properties": {}}


def differences(old: Lexicons, new: Lexicons) -> Differences:
    for nsid in sorted(old.keys() | new.keys()):
        if nsid not in old:
            yield Place(nsid).found("schema-added", new=main_type(new[nsid]) or "lexicon")
        elif nsid not in new:
            yield Place(nsid).found("schema-removed", old=main_type(old[nsid]) or "lexicon")
        elif old[nsid] != new[nsid]:
            worded = has_prose(old[nsid]) and has_prose(new[nsid])
            found = _Comparison(old, new).document(Place(nsid))
            yield from (each for each in found if worded or each.rule != "reworded")


class _Comparison:
    def __init__(self, old: Lexicons, new: Lexicons) -> None:
        self.old, self.new = old, new
        self.retargeted: list[tuple[Node, Node, Place]] = []

    def document(self, place: Place) -> Differences:
        old, new = self.old[place.nsid], self.new[place.nsid]
        yield from compare_prose(old, new, place)
        for name in sorted(old["defs"].keys() | new["defs"].keys()):
            here = Place(place.nsid, name, path=f"#{name}")
            before, after = old["defs"].get(name), new["defs"].get(name)
            if before is None:
                yield here.found("definition-added", new=after["type"])
            elif after is None:
                yield here.found("definition-removed", old=before["type"])
            else:
                yield from self.schema(before, after, here)
                yield from self.compare_targets()

    def compare_targets(self) -> Differences:
        """A ref's name is not on the wire, so a ref with a new target is judged by its shape."""
        starts, self.retargeted = self.retargeted, []
        for start in starts:
            self.retargeted, seen = [start], set()
            while self.retargeted:
                old, new, place = self.retargeted.pop(0)
                if (id(old), id(new)) not in seen:
                    seen.add((id(old), id(new)))
                    found = self.shape(old, new, place)
                    yield from (d for d in found if d.rule not in ("reworded", "ref-changed"))

    def schema(self, old: Node, new: Node, place: Place) -> Differences:
        if old == new:
            return
        yield from compare_prose(old, new, place)
        if "ref" not in (old["type"], new["type"]):
            yield from self.shape(old, new, place)
        elif old.get("ref") != new.get("ref"):
            yield from self.ref(old, new, place)

    def ref(self, old: Node, new: Node, place: Place) -> Differences:
        before = resolve(self.old, old["ref"]) if "ref" in old else old
        after = resolve(self.new, new["ref"]) if "ref" in new else new
        # A record, unlike an object, carries its name in `$type`.
        same_kind = before["type"] == after["type"] != "record"
        rule = "ref-changed" if same_kind else "type-changed"
        yield place.found(rule, old=_type_name(old, same_kind), new=_type_name(new, same_kind))
        if same_kind:
            self.retargeted.append((before, after, place))

    def shape(self, old: Node, new: Node, place: Place) -> Differences:
        kind = new["type"]
        if old["type"] != kind:
            yield place.found("type-changed", old=old["type"], new=kind)
        elif kind in ENDPOINT_TYPES:
            yield from self.endpoint(old, new, place)
        elif kind in ("object", "params"):
            yield from self.fields(old, new, place)
        elif kind == "record":
            if old["key"] != new["key"]:
                yield place.found("record-key-changed", old=old["key"], new=new["key"])
            yield from self.schema(old["record"], new["record"], place._replace(path="record"))
        else:
            yield from compare_keywords(old, new, place)
            if kind == "array":
                yield from self.schema(old["items"], new["items"], place.at("[]"))

    def endpoint(self, old: Node, new: Node, place: Place) -> Differences:
        before, after = (each.get("parameters", _NO_PARAMETERS) for each in (old, new))
        yield from self.schema(before, after, place.part("parameters"))
        for section in ("input", "output", "message"):
            yield from self.body(old.get(section), new.get(section), place.part(section))
        before, after = ({e["name"]: e for e in each.get("errors", ())} for each in (old, new))
        yield from compare_members(set(before), set(after), place.part("errors"), "error")
        for name in sorted(before.keys() & after.keys()):
            yield from compare_prose(before[name], after[name], place.part("errors").at(f".{name}"))

    def body(self, old: Node | None, new: Node | None, place: Place) -> Differences:
        if old and new:
            yield from compare_prose(old, new, place)
            if old.get("encoding") != new.get("encoding"):
                yield place.found("encoding-changed", old=old["encoding"], new=new["encoding"])
            if "schema" in old and "schema" in new:
                yield from self.schema(old["schema"], new["schema"], place)
            elif "schema" in old or "schema" in new:
                yield place.found("body-schema-added" if "schema" in new else "body-schema-removed")
        elif new:
            yield place.found("body-added", new=new["encoding"])
        elif old:
            yield place.found("body-removed", old=old["encoding"])

    def fields(self, old: Node, new: Node, place: Place) -> Differences:
        before, after = _fields(old), _fields(new)
        renames = _renames(before, after)
        targets = set(renames.values())
        for name in sorted(before.keys() | after.keys()):
            here = place.at(f".{name}")
            was, now = before.get(name), after.get(name)
            if was and now:
                if was.required != now.required:
                    yield here.found(f"field-made-{now.presence}")
                if was.nullable != now.nullable:
                    yield here.found(f"field-made-{'' if now.nullable else 'non-'}nullable")
                yield from self.schema(was.schema, now.schema, here)
            elif name in renames:
                yield here.found("field-renamed", new=renames[name])
            elif was:
                yield here.found(f"{was.presence}-field-removed")
            elif now and name not in targets:
                yield here.found(f"{now.presence}-field-added")


class _Field(NamedTuple):
    schema: Node
    required: bool
    nullable: bool

    @property
    def presence(self) -> str:
        return "required" if self.required else "optional"


def _fields(node: Node) -> dict[str, _Field]:
    required, nullable = set(node.get("required", ())), set(node.get("nullable", ()))
    return {
        name: _Field(schema, name in required, name in nullable)
        for name, schema in node["properties"].items()
    }


def _renames(old: dict[str, _Field], new: dict[str, _Field]) -> dict[str, str]:
    """A field counts as renamed when it goes as exactly one alike arrives."""
    alike: dict[str, tuple[list[str], list[str]]] = {}
    for side, (fields, others) in enumerate(((old, new), (new, old))):
        for name in fields.keys() - others.keys():
            schema, *flags = fields[name]
            shape = json.dumps([without_prose(schema | {"description": ""}), flags], sort_keys=True)
            alike.setdefault(shape, ([], []))[side].append(name)
    return {gone[0]: come[0] for gone, come in alike.values() if len(gone) == len(come) == 1}


def _type_name(node: Node, same_kind: bool) -> str:
    if "ref" in node:
        return str(node["ref"]).removesuffix("#main")
    return f"an inline {node['type']}" if same_kind else str(node["type"])
