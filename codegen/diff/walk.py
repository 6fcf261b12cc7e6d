"""Walking two versions of a lexicon side by side."""

from atcontract.codegen.diff import keywords
from atcontract.codegen.diff.keywords import compare_members, compare_prose
from atcontract.codegen.diff.renames import likely_renames
from atcontract.codegen.diff.rules import Differences, Place
from atcontract.codegen.read.document import Node
from atcontract.codegen.read.grammar import ENDPOINT_TYPES
from atcontract.codegen.read.lexicons import Lexicons, find, main_type
from atcontract.codegen.read.prose import without_prose

_NO_PARAMETERS = {"type": "params", "properties": {}}


def differences(old: Lexicons, new: Lexicons, faulty_refs: set[str]) -> Differences:
    """Replacing one of `faulty_refs` is a repair, and breaks nothing."""
    for nsid in sorted(old.keys() | new.keys()):
        if nsid not in old:
            yield Place(nsid).found("schema-added", new=main_type(new[nsid]) or "lexicon")
        elif nsid not in new:
            yield Place(nsid).found("schema-removed", old=main_type(old[nsid]) or "lexicon")
        elif old[nsid] != new[nsid]:
            worded = all(without_prose(side[nsid]) != side[nsid] for side in (old, new))
            found = _Comparison(old, new, faulty_refs).document(Place(nsid))
            yield from (each for each in found if worded or each.rule != "reworded")


class _Comparison:
    def __init__(self, old: Lexicons, new: Lexicons, faulty_refs: set[str]) -> None:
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
            yield from keywords.compare_unions(old, new, place, self.faulty_refs)
        elif kind == "permission-set":
            yield from keywords.compare_permissions(old, new, place)
        else:
            yield from keywords.compare_constraints(old, new, place)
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
        before, after = old["properties"], new["properties"]
        required, nullable = (
            [set(each.get(key, ())) for each in (old, new)] for key in ("required", "nullable")
        )
        for name in sorted(before.keys() | after.keys()):
            here = place.at(f".{name}", "properties", name)
            was, now = ("required" if name in names else "optional" for names in required)
            was_nullable, is_nullable = (name in names for names in nullable)
            if name not in after:
                yield here.found(f"{was}-field-removed")
            elif name not in before:
                yield here.found(f"{now}-field-added")
            else:
                if was != now:
                    yield here.found(f"field-made-{now}")
                if was_nullable != is_nullable:
                    yield here.found(f"field-made-{'' if is_nullable else 'non-'}nullable")
                yield from self.schema(before[name], after[name], here)
        for gone, come in likely_renames(before, after):
            yield place.at(f".{gone}", "properties", come).found("field-renamed", new=come)


def _type_name(node: Node, same_kind: bool) -> str:
    if "ref" in node:
        return str(node["ref"]).removesuffix("#main")
    return f"an inline {node['type']}" if same_kind else str(node["type"])
