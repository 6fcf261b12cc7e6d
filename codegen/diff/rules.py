"""The kinds of lexicon change: each one's stable id, its effect and its sentence.

Lexicon asks that old data pass the new schema and new data the old one, so a change breaks
compatibility whether it narrows or widens what is valid.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, NamedTuple


class Effect(Enum):
    NONE = auto()
    WORDING = auto()
    NARROWS = auto()
    """Some old data is no longer valid, which hurts whoever sends it."""
    WIDENS = auto()
    """Some new data was not valid before, which hurts whoever receives it."""
    REPLACES = auto()
    """Both of the above."""
    WITHDRAWS = auto()
    """Something that clients use is gone."""


class Rule(NamedTuple):
    effect: Effect
    sentence: str


RULES = {
    "schema-added": Rule(Effect.NONE, "The {new} was added."),
    "schema-removed": Rule(Effect.WITHDRAWS, "The {old} was removed."),
    "definition-added": Rule(Effect.NONE, "The {new} {path} was added."),
    "definition-removed": Rule(Effect.REPLACES, "The {old} {path} was removed."),
    "type-changed": Rule(Effect.REPLACES, "The type of {path} changed from {old} to {new}."),
    "ref-changed": Rule(Effect.NONE, "The schema of {path} moved from {old} to {new}."),
    "optional-field-added": Rule(Effect.NONE, "Optional field {path} was added."),
    "optional-field-removed": Rule(Effect.NONE, "Optional field {path} was removed."),
    "required-field-added": Rule(Effect.NARROWS, "Required field {path} was added."),
    "required-field-removed": Rule(Effect.WIDENS, "Required field {path} was removed."),
    "field-renamed": Rule(Effect.REPLACES, "Field {path} was renamed to {new}."),
    "field-made-required": Rule(Effect.NARROWS, "Field {path} is now required."),
    "field-made-optional": Rule(Effect.WIDENS, "Field {path} is no longer required."),
    "field-made-nullable": Rule(Effect.WIDENS, "Field {path} may now be null."),
    "field-made-non-nullable": Rule(Effect.NARROWS, "Field {path} may no longer be null."),
    "bound-tightened": Rule(Effect.NARROWS, "The {key} of {path} tightened from {old} to {new}."),
    "bound-loosened": Rule(Effect.WIDENS, "The {key} of {path} loosened from {old} to {new}."),
    "format-added": Rule(Effect.NARROWS, "Strings at {path} must now have format {new}."),
    "format-removed": Rule(Effect.WIDENS, "Strings at {path} no longer need format {old}."),
    "format-changed": Rule(Effect.REPLACES, "The format of {path} changed from {old} to {new}."),
    "const-added": Rule(Effect.NARROWS, "The value of {path} is now fixed at {new}."),
    "const-removed": Rule(Effect.WIDENS, "The value of {path} is no longer fixed at {old}."),
    "const-changed": Rule(Effect.REPLACES, "The const of {path} changed from {old} to {new}."),
    "enum-added": Rule(Effect.NARROWS, "Values of {path} are now limited to {new}."),
    "enum-removed": Rule(Effect.WIDENS, "Values of {path} are no longer limited to {old}."),
    "enum-value-added": Rule(Effect.WIDENS, "The enum of {path} gained {new}."),
    "enum-value-removed": Rule(Effect.NARROWS, "The enum of {path} lost {old}."),
    "known-value-added": Rule(Effect.NONE, "The known values of {path} gained {new}."),
    "known-value-removed": Rule(Effect.NONE, "The known values of {path} lost {old}."),
    "default-changed": Rule(Effect.NONE, "The default of {path} changed from {old} to {new}."),
    "accept-widened": Rule(Effect.WIDENS, "The blob at {path} now accepts all of {new}."),
    "accept-narrowed": Rule(Effect.NARROWS, "The blob at {path} no longer accepts all of {old}."),
    "open-union-extended": Rule(Effect.NONE, "The open union at {path} gained {new}."),
    "closed-union-extended": Rule(Effect.WIDENS, "The closed union at {path} gained {new}."),
    "union-variant-removed": Rule(Effect.REPLACES, "The union at {path} lost {old}."),
    "union-closed": Rule(Effect.NARROWS, "The union at {path} is now closed."),
    "union-opened": Rule(Effect.WIDENS, "The union at {path} is now open."),
    "body-added": Rule(Effect.NARROWS, "An {path} body of {new} was added."),
    "body-removed": Rule(Effect.WIDENS, "The {path} body of {old} was removed."),
    "body-schema-added": Rule(Effect.NARROWS, "The {path} body now has a schema."),
    "body-schema-removed": Rule(Effect.WIDENS, "The {path} body no longer has a schema."),
    "encoding-changed": Rule(Effect.REPLACES, "The {path} encoding changed from {old} to {new}."),
    "error-added": Rule(Effect.NONE, "The declared errors gained {new}."),
    "error-removed": Rule(Effect.NONE, "The declared errors lost {old}."),
    "record-key-changed": Rule(Effect.REPLACES, "The record key changed from {old} to {new}."),
    "permission-added": Rule(Effect.NONE, "The set now grants {new}."),
    "permission-removed": Rule(Effect.WITHDRAWS, "The set no longer grants {old}."),
    "deprecated": Rule(Effect.NONE, "A deprecation notice was added to {path}."),
    "undeprecated": Rule(Effect.NONE, "The deprecation notice on {path} was removed."),
    "reworded": Rule(Effect.WORDING, "The {key} of {path} changed from {old} to {new}."),
}


class Difference(NamedTuple):
    rule: str
    site: "Site"
    sentence: str


@dataclass(frozen=True)
class Site:
    """A place in a lexicon. `section` is the part of an endpoint, such as its output."""

    nsid: str
    definition: str | None = None
    section: str | None = None
    path: str = ""

    def at(self, step: str) -> "Site":
        return replace(self, path=self.path + step)

    def part(self, section: str) -> "Site":
        return replace(self, section=section, path=section)

    def found(self, rule: str, **words: str) -> Difference:
        path = self.path or "the lexicon"
        return Difference(rule, self, RULES[rule].sentence.format(path=path, **words))


Differences = Iterator[Difference]


Node = dict[str, Any]
