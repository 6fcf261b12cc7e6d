"""Walking two versions of a lexicon side by side."""

from collections.abc import Collection
from typing import NamedTuple

from atcontract.codegen.diff.keywords import compare_keywords, compare_members, compare_prose
from atcontract.codegen.diff.renames import likely_renames
from atcontract.codegen.diff.rules import Differences, Place
from atcontract.codegen.read.document import Node
from atcontract.codegen.read.grammar import ENDPOINT_TYPES
from atcontract.codegen.read.lexicons import Lexicons, find, main_type
from atcontract.codegen.read.prose import has_prose

_NO_PARAMETERS = {"type": "params", "properties": {}}


def differences(old: Lexicons, new: Lexicons, faulty_refs: Collection[str]) -> Differences:
    """Replacing one of `faulty_refs` is a repair, and breaks nothing."""
    for nsid in sorted(old.keys() | new.keys()):
        if nsid not in old:
            yield Place(nsid).found("schema-added", new=main_type(new[nsid]) or "lexicon")
        elif nsid not in new:
            yield Place(nsid).found("schema-removed", old=main_type(old[nsid]) or "lexicon")
        elif old[nsid] != new[nsid]:
            worded = has_prose(old[nsid]) and has_prose(new[nsid])
            found = _Comparison(old, new, faulty_refs).document(Place(nsid))
            yield from (each for each in found if worded or each.rule != "reworded")


class _Comparison:
    def __init__(self, old: Lexicons, new: Lexicons, faulty_refs: Collection[str]) -> None:
        self.old, self.new, self.faulty_refs = old, new, faulty_refs
        self.retargeted: list[tuple[Node, Node, Place]] = []

    def document(self, place: Place) -> Differences:
        old, new = self.old[place.nsid], self.new[place.nsid]
        yield from compare_prose(old, new, place)
        for name in sorted(old["defs"].keys() | new["defs"].keys()):
            here = Place(place.nsid, name, path=f"#{name}", keys=("defs", name))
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
        before = find(self.old, old["ref"]) if "ref" in old else old
        after = find(self.new, new["ref"]) if "ref" in new else new
        same_kind = old.get("ref") in self.faulty_refs
        # With a target out of sight, or a record's `$type`, the names are all there is to go by.
        if not same_kind and before and after and before["type"] == after["type"] != "record":
            same_kind = True
            self.retargeted.append((before, after, place))
        rule = "ref-changed" if same_kind else "type-changed"
        names = {"old": _type_name(old, same_kind), "new": _type_name(new, same_kind)}
        yield place.key("ref" if "ref" in new else "type").found(rule, **names)

    def shape(self, old: Node, new: Node, place: Place) -> Differences:
        kind = new["type"]
        if old["type"] != kind:
            yield place.key("type").found("type-changed", old=old["type"], new=kind)
        elif kind in ENDPOINT_TYPES:
            yield from self.endpoint(old, new, place)
        elif kind in ("object", "params"):
            yield from self.fields(old, new, place)
        elif kind == "record":
            if old["key"] != new["key"]:
                yield place.key("key").found("record-key-changed", old=old["key"], new=new["key"])
            yield from self.schema(
                old["record"], new["record"], place.key("record")._replace(path="record")
            )
        elif kind == "union":
            # A member at fault is neither lost nor gained.
            before, after = (
                each | {"refs": [ref for ref in each["refs"] if ref not in self.faulty_refs]}
                for each in (old, new)
            )
            yield from compare_keywords(before, after, place)
        else:
            yield from compare_keywords(old, new, place)
            if kind == "array":
                yield from self.schema(old["items"], new["items"], place.at("[]", "items"))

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
                yield place.key("encoding").found(
                    "encoding-changed", old=old["encoding"], new=new["encoding"]
                )
            if "schema" in old and "schema" in new:
                yield from self.schema(old["schema"], new["schema"], place.key("schema"))
            elif "schema" in old or "schema" in new:
                yield place.found("body-schema-added" if "schema" in new else "body-schema-removed")
        elif new:
            yield place.found("body-added", new=new["encoding"])
        elif old:
            yield place.found("body-removed", old=old["encoding"])

    def fields(self, old: Node, new: Node, place: Place) -> Differences:
        before, after = _fields(old), _fields(new)
        for name in sorted(before.keys() | after.keys()):
            here = place.at(f".{name}", "properties", name)
            was, now = before.get(name), after.get(name)
            if was and now:
                if was.required != now.required:
                    yield here.found(f"field-made-{now.presence}")
                if was.nullable != now.nullable:
                    yield here.found(f"field-made-{'' if now.nullable else 'non-'}nullable")
                yield from self.schema(was.schema, now.schema, here)
            elif was:
                yield here.found(f"{was.presence}-field-removed")
            elif now:
                yield here.found(f"{now.presence}-field-added")
        for gone, come in likely_renames(old["properties"], new["properties"]):
            yield place.at(f".{gone}", "properties", come).found("field-renamed", new=come)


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


def _type_name(node: Node, same_kind: bool) -> str:
    if "ref" in node:
        return str(node["ref"]).removesuffix("#main")
    return f"an inline {node['type']}" if same_kind else str(node["type"])
