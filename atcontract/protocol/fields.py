"""Lexicon's types and constraints, as the generated pydantic models spell them.

Models hold decoded values: a link is a `Cid` and bytes are `bytes`. `validation` converts from
and to the wire. Constraints are written as subscripts, such as `MaxUtf8[640]`, because the model
generator admits no calls in a type.
"""

import enum
import typing
from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from pydantic import (
    MISSING,
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    GetCoreSchemaHandler,
    InstanceOf,
    Tag,
    ValidationInfo,
    model_validator,
)
from pydantic_core import CoreSchema, core_schema

from atcontract.protocol import cid
from atcontract.protocol.syntax import FORMATS

FROM_WIRE = "wire"
"""The validation context of received data, in which a missing `$type` is not filled in."""

VARIANT = "\0"
"""Starts each union tag, so that tags can be told from field names in the path of an error."""


class _Absent(enum.Enum):
    ABSENT = "absent"

    def __bool__(self) -> Literal[False]:
        return False

    def __repr__(self) -> str:
        return "ABSENT"


ABSENT: typing.Final = _Absent.ABSENT
"""The value of an optional field that the data lacks. It is falsy, and it is not null."""

if TYPE_CHECKING:
    AbsentType: typing.TypeAlias = Literal[_Absent.ABSENT]
else:
    # Pydantic leaves its own sentinel out of a union, so errors speak of the field's type alone.
    AbsentType = MISSING

# Pydantic's own dumps and JSON Schema then show nothing of an absent field either.
_OPTIONAL = Field(default_factory=lambda: ABSENT, exclude_if=lambda value: value is ABSENT)


class Model(BaseModel):
    """A Lexicon object. Nothing is coerced, and unknown fields are kept."""

    model_config = ConfigDict(
        strict=True,
        str_min_length=0,  # Any limit has pydantic read the text, and so refuse lone surrogates.
        extra="allow",
        defer_build=True,
        validate_by_name=True,
        serialize_by_alias=True,
        protected_namespaces=(),
    )

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name in [name for name, default in vars(cls).items() if default is ABSENT]:
            setattr(cls, name, _OPTIONAL)

    @model_validator(mode="before")
    @classmethod
    def _takes_absent(cls, value: Any, info: ValidationInfo) -> Any:
        """So that one model's field can be handed to another: `Params(cursor=page.cursor)`."""
        if info.context == FROM_WIRE or not isinstance(value, dict):
            return value
        return {key: item for key, item in value.items() if item is not ABSENT}


class RecordModel(Model):
    """An object that always carries its `$type`."""

    @model_validator(mode="before")
    @classmethod
    def _names_its_type(cls, value: Any, info: ValidationInfo) -> Any:
        if info.context == FROM_WIRE and isinstance(value, dict) and "$type" not in value:
            raise ValueError("must have a $type")
        return value


def _must(holds: Callable[[Any], bool], demand: str) -> AfterValidator:
    def check(value: Any) -> Any:
        if not holds(value):
            raise ValueError(f"must {demand}")
        return value

    return AfterValidator(check)


def _format(name: str) -> AfterValidator:
    return _must(FORMATS[name], f"be a valid {name}")


AtIdentifier = Annotated[str, _format("at-identifier")]
AtUri = Annotated[str, _format("at-uri")]
Cid = Annotated[str, _format("cid")]
Datetime = Annotated[str, _format("datetime")]
Did = Annotated[str, _format("did")]
Handle = Annotated[str, _format("handle")]
Language = Annotated[str, _format("language")]
Nsid = Annotated[str, _format("nsid")]
RecordKey = Annotated[str, _format("record-key")]
Tid = Annotated[str, _format("tid")]
Uri = Annotated[str, _format("uri")]

CidLink = InstanceOf[cid.Cid]
Unknown = Annotated[dict[str, Any], _must(lambda v: v.get("$type") != "blob", "not be a blob")]


class Blob(RecordModel):
    """A reference to an uploaded file."""

    type_: Annotated[Literal["blob"], Field(alias="$type")] = "blob"
    ref: CidLink
    mimeType: Annotated[str, Field(min_length=1)]
    size: Annotated[int, Field(ge=0)]


class LegacyBlob(Model):
    """The form that old records still hold. It may be read, but never written anew."""

    cid: Cid
    mimeType: Annotated[str, Field(min_length=1)]


def _blob_form(value: Any) -> str:
    legacy = isinstance(value, dict) and "$type" not in value and "cid" in value
    return VARIANT + ("legacy" if legacy or isinstance(value, LegacyBlob) else "blob")


AnyBlob = Annotated[
    Annotated[Blob, Tag(VARIANT + "blob")] | Annotated[LegacyBlob, Tag(VARIANT + "legacy")],
    Discriminator(_blob_form),
]


class Unlisted(Model):
    """A member of an open union whose `$type` the lexicon does not list."""

    type_: Annotated[
        str,
        Field(alias="$type"),
        _must(lambda name: not name.endswith("#main"), "not end in #main"),
        _must(lambda name: name != "blob", "name a lexicon's definition"),
    ]


class ByType:
    """Picks a union's member by `$type`, so a listed type with a bad body is never `Unlisted`."""

    @classmethod
    def __get_pydantic_core_schema__(cls, union: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        members = get_args(union) or (union,)
        listed = {m.model_fields["type_"].default: m for m in members if m is not Unlisted}
        choices = {VARIANT + name: handler.generate_schema(m) for name, m in listed.items()}
        demand = f"be an object whose $type is {' or '.join(listed)}"
        if Unlisted in members:
            choices[VARIANT] = handler.generate_schema(Unlisted)
            demand = "be an object with a $type"

        def pick(value: Any) -> str | None:
            name = value.get("$type") if isinstance(value, dict) else getattr(value, "type_", None)
            if not isinstance(name, str):
                return None
            return VARIANT + name if name in listed else VARIANT

        tagged = core_schema.tagged_union_schema(
            choices, pick, custom_error_type="union_type", custom_error_message=f"must {demand}"
        )
        return core_schema.no_info_after_validator_function(_keep_type, tagged)


def _keep_type(member: Model) -> Model:
    """Have a member that was built in Python write its `$type`, as a union needs."""
    member.model_fields_set.add("type_")
    return member


class _Bound:
    """A constraint with a number in it: `MaxUtf8[640]` is the validator for 640."""

    def __init__(self, demand: str, holds: Callable[[Any, int], bool]) -> None:
        self._demand, self._holds = demand, holds

    def __getitem__(self, limit: int) -> AfterValidator:
        return _must(lambda value: self._holds(value, limit), self._demand.format(limit))


def _has_graphemes(text: str, count: int) -> bool:
    if len(text) < count:
        return False
    import regex  # Slow to import, and most text is too short to need it.

    return sum(1 for _ in islice(regex.finditer(r"\X", text), count)) == count


Minimum = _Bound("be at least {}", lambda number, n: number >= n)
Maximum = _Bound("be at most {}", lambda number, n: number <= n)
MinUtf8 = _Bound("have at least {} bytes", lambda text, n: len(text.encode()) >= n)
MaxUtf8 = _Bound("have at most {} bytes", lambda text, n: len(text.encode()) <= n)
MinGraphemes = _Bound("have at least {} graphemes", _has_graphemes)
MaxGraphemes = _Bound("have at most {} graphemes", lambda text, n: not _has_graphemes(text, n + 1))
MinBytes = _Bound("have at least {} bytes", lambda data, n: len(data) >= n)
MaxBytes = _Bound("have at most {} bytes", lambda data, n: len(data) <= n)
MaxSize = _Bound(
    "be a blob of at most {} bytes", lambda blob, n: isinstance(blob, LegacyBlob) or blob.size <= n
)


class Exactly:
    """Guards a `Literal`, for which `True` and `1` are equal."""

    def __class_getitem__(cls, kind: type) -> BeforeValidator:
        demand = "be a boolean" if kind is bool else "be an integer"
        return BeforeValidator(_must(lambda value: type(value) is kind, demand).func)


class Accept:
    """Takes a `Literal` of MIME types, such as `image/png`, `image/*` or `*/*`."""

    def __class_getitem__(cls, literal: Any) -> AfterValidator:
        patterns = {pattern.lower() for pattern in get_args(literal)}

        def accepted(blob: Blob | LegacyBlob) -> bool:
            essence = blob.mimeType.partition(";")[0].strip().lower()
            return not patterns.isdisjoint((essence, essence.partition("/")[0] + "/*", "*/*"))

        return _must(accepted, f"be a blob of type {' or '.join(sorted(patterns))}")
