"""The kinds of lexicon change: each one's stable id, its effect and its sentence.

Lexicon asks that old data pass the new schema and new data the old one, so a change breaks
compatibility whether it narrows or widens what is valid.
"""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from atcontract.codegen.read.files import JsonPath


class Effect(Enum):
    """What a kind of change does to the set of valid data."""

    NONE = auto()
    WORDING = auto()
    GUESS = auto()
    """A reading of other changes, which are listed and judged on their own."""
    NARROWS = auto()
    """Some old data is no longer valid, which hurts whoever sends it."""
    WIDENS = auto()
    """Some new data was not valid before, which hurts whoever receives it."""
    REPLACES = auto()
    """Both of the above."""
    WITHDRAWS = auto()
    """Something that clients use is gone."""


RULES = {
    "schema-added": (Effect.NONE, "The {new} was added."),
    "schema-removed": (Effect.WITHDRAWS, "The {old} was removed."),
    "definition-added": (Effect.NONE, "The {new} {path} was added."),
    "definition-removed": (Effect.REPLACES, "The {old} {path} was removed."),
    "type-changed": (Effect.REPLACES, "The type of {path} changed from {old} to {new}."),
    "ref-changed": (Effect.NONE, "The schema of {path} moved from {old} to {new}."),
    "optional-field-added": (Effect.NONE, "Optional field {path} was added."),
    "optional-field-removed": (Effect.NONE, "Optional field {path} was removed."),
    "required-field-added": (Effect.NARROWS, "Required field {path} was added."),
    "required-field-removed": (Effect.WIDENS, "Required field {path} was removed."),
    "field-renamed": (Effect.GUESS, "Field {path} may have been renamed to {new}."),
    "field-made-required": (Effect.NARROWS, "Field {path} is now required."),
    "field-made-optional": (Effect.WIDENS, "Field {path} is no longer required."),
    "field-made-nullable": (Effect.WIDENS, "Field {path} may now be null."),
    "field-made-non-nullable": (Effect.NARROWS, "Field {path} may no longer be null."),
    "bound-tightened": (Effect.NARROWS, "The {key} of {path} tightened from {old} to {new}."),
    "bound-loosened": (Effect.WIDENS, "The {key} of {path} loosened from {old} to {new}."),
    "format-added": (Effect.NARROWS, "Strings at {path} must now have format {new}."),
    "format-removed": (Effect.WIDENS, "Strings at {path} no longer need format {old}."),
    "format-changed": (Effect.REPLACES, "The format of {path} changed from {old} to {new}."),
    "const-added": (Effect.NARROWS, "The value of {path} is now fixed at {new}."),
    "const-removed": (Effect.WIDENS, "The value of {path} is no longer fixed at {old}."),
    "const-changed": (Effect.REPLACES, "The const of {path} changed from {old} to {new}."),
    "enum-added": (Effect.NARROWS, "Values of {path} are now limited to {new}."),
    "enum-removed": (Effect.WIDENS, "Values of {path} are no longer limited to {old}."),
    "enum-value-added": (Effect.WIDENS, "The enum of {path} gained {new}."),
    "enum-value-removed": (Effect.NARROWS, "The enum of {path} lost {old}."),
    "known-value-added": (Effect.NONE, "The known values of {path} gained {new}."),
    "known-value-removed": (Effect.NONE, "The known values of {path} lost {old}."),
    "default-changed": (Effect.NONE, "The default of {path} changed from {old} to {new}."),
    "accept-widened": (Effect.WIDENS, "The blob at {path} now accepts all of {new}."),
    "accept-narrowed": (Effect.NARROWS, "The blob at {path} no longer accepts all of {old}."),
    "open-union-extended": (Effect.NONE, "The open union at {path} gained {new}."),
    "closed-union-extended": (Effect.WIDENS, "The closed union at {path} gained {new}."),
    "union-variant-removed": (Effect.REPLACES, "The union at {path} lost {old}."),
    "union-closed": (Effect.NARROWS, "The union at {path} is now closed."),
    "union-opened": (Effect.WIDENS, "The union at {path} is now open."),
    "body-added": (Effect.NARROWS, "An {path} body of {new} was added."),
    "body-removed": (Effect.WIDENS, "The {path} body of {old} was removed."),
    "body-schema-added": (Effect.NARROWS, "The {path} body now has a schema."),
    "body-schema-removed": (Effect.WIDENS, "The {path} body no longer has a schema."),
    "encoding-changed": (Effect.REPLACES, "The {path} encoding changed from {old} to {new}."),
    "error-added": (Effect.NONE, "The declared errors gained {new}."),
    "error-removed": (Effect.NONE, "The declared errors lost {old}."),
    "record-key-changed": (Effect.REPLACES, "The record key changed from {old} to {new}."),
    "permission-added": (Effect.NONE, "The set now grants {new}."),
    "permission-removed": (Effect.WITHDRAWS, "The set no longer grants {old}."),
    "deprecated": (Effect.NONE, "A deprecation notice was added to {path}."),
    "undeprecated": (Effect.NONE, "The deprecation notice on {path} was removed."),
    "reworded": (Effect.WORDING, "The {key} of {path} changed from {old} to {new}."),
}


class Place(NamedTuple):
    """A place in a lexicon. `section` is the part of an endpoint, such as its output."""

    nsid: str
    definition: str | None = None
    section: str | None = None
    path: str = ""
    keys: JsonPath = ()
    """The way to it in the lexicon's file."""

    def at(self, step: str, *keys: str) -> "Place":
        return self._replace(path=self.path + step, keys=(*self.keys, *keys))

    def key(self, *keys: str) -> "Place":
        return self.at("", *keys)

    def part(self, section: str) -> "Place":
        return self.key(section)._replace(section=section, path=section)

    def found(self, rule: str, **words: str) -> "Difference":
        _, sentence = RULES[rule]
        return Difference(rule, self, sentence.format(path=self.path or "the lexicon", **words))


class Difference(NamedTuple):
    """A change that is yet to be judged by who uses its place."""

    rule: str
    place: Place
    sentence: str


Differences = Iterator[Difference]
