"""Between wire data and the generated models."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar, overload

from pydantic import MISSING, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from atcontract.protocol import data_model
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.fields import ABSENT, FROM_WIRE, VARIANT, Model, RecordModel
from atcontract.protocol.limits import LimitError
from atcontract.protocol.text import printable, shorten

MAX_PROBLEMS = 5
_MAX_NARROWING = 10  # Each step reads the faulty part again.
_MAX_LISTED = 20_000  # Pydantic lists all or none, at half a kilobyte each.

M = TypeVar("M", bound=Model)
_Path = tuple[str | int, ...]

# Pydantic speaks of Python's types; a server's author thinks in Lexicon's.
_DEMANDS = {
    "missing": "is required",
    "bool_type": "must be a boolean",
    "int_type": "must be an integer",
    "string_type": "must be a string",
    "string_unicode": "must be valid Unicode",
    "bytes_type": "must be bytes",
    "list_type": "must be an array",
    "dict_type": "must be an object",
    "model_type": "must be an object",
    "is_instance_of": "must be a link",
}


class Problem(NamedTuple):
    """One broken rule. `path` reads `records[0].uri`, and is empty for the value as a whole."""

    path: str
    problem: str

    def __str__(self) -> str:
        return f"{self.path}: {self.problem}" if self.path else self.problem


class Problems(list[Problem]):
    """Why a value is invalid: at least one problem, and at most `MAX_PROBLEMS`."""

    def __str__(self) -> str:
        return "; ".join(map(str, self))


@overload
def validate_json(model: type[M], value: Any) -> M | Problems: ...
@overload
def validate_json(model: object, value: Any) -> Any: ...
def validate_json(model: object, value: Any) -> Any:
    """Parsed JSON as a generated model or union, or its `Problems`.

    Raises `LimitError` for data that is too deep to judge.
    """
    return _validate(model, value, lambda item: _in_data_model(data_model.from_json(item)))


@overload
def validate_cbor(model: type[M], value: Any) -> M | Problems: ...
@overload
def validate_cbor(model: object, value: Any) -> Any: ...
def validate_cbor(model: object, value: Any) -> Any:
    """The same for decoded CBOR. A stream's message first needs the `$type` its header names."""
    return _validate(model, value, _in_data_model)


def dump_json(model: Model) -> dict[str, Any]:
    """A model as wire JSON, unknown fields included and absent ones left out."""
    return dict(data_model.to_json(dump_cbor(model)))


def dump_cbor(model: Model) -> dict[str, Any]:
    """A model as the value that `cbor.encode` takes."""
    kind = type(model)
    kind.model_rebuild()  # Aliases are unknown until a deferred model is built.
    values = {
        name if field.alias is None else field.alias: getattr(model, name, ABSENT)
        for name, field in kind.model_fields.items()
        if name in model.model_fields_set or isinstance(model, RecordModel)
    }
    values |= model.model_extra or {}
    return {k: _plain(v) for k, v in values.items() if v is not ABSENT and v is not MISSING}


def _plain(value: Any) -> Any:
    if isinstance(value, Model):
        return dump_cbor(value)
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value


def _validate(model: object, value: Any, read: Callable[[Any], Any]) -> Any:
    try:
        return _adapter(model).validate_python(
            read(value), strict=True, by_alias=True, by_name=False, context=FROM_WIRE
        )
    except LimitError:
        raise
    except ProtocolError as error:
        return Problems([_locate(value, read, error, ())])
    except ValidationError as error:
        if error.error_count() > _MAX_LISTED:
            return Problems([Problem("", f"has {error.error_count():,} problems")])
        errors = error.errors(include_url=False, include_context=False, include_input=False)
        return Problems(map(_describe, errors[:MAX_PROBLEMS]))


@cache
def _adapter(model: Any) -> TypeAdapter[Any]:
    if isinstance(model, type) and issubclass(model, Model):
        model.model_rebuild()  # Built once, then shared with the adapter.
    return TypeAdapter(model)


def _in_data_model(value: Any) -> Any:
    data_model.validate({"value": value})  # Whether the top must be an object is up to the model.
    return value


def _locate(value: Any, read: Callable[[Any], Any], error: ProtocolError, path: _Path) -> Problem:
    """Narrow a breach of the data model down to the smallest part that shows it."""
    if isinstance(value, dict | list) and len(path) < _MAX_NARROWING:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            try:
                read(item)
            except ProtocolError as inner:
                return _locate(item, read, inner, (*path, key))
    return _problem(path, str(error))


def _describe(error: ErrorDetails) -> Problem:
    path = tuple(step for step in error["loc"] if not str(step).startswith(VARIANT))
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "must", 1)
    return _problem(path, _DEMANDS.get(error["type"], message))


def _problem(path: _Path, message: str) -> Problem:
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return Problem(printable(shorten(steps.removeprefix("."), 200)), printable(message))
