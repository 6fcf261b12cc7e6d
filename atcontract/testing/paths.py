"""Checking a backlink path against a record's model, so that a typo cannot pass for no links."""

import re
import sys
from collections.abc import Iterator
from types import UnionType
from typing import Annotated, Any, ForwardRef, Literal, Union, get_args, get_origin

from atcontract.protocol.fields import ByType, Model, RecordModel, Unlisted
from atcontract.testing.records import collection_of

_STEP = re.compile(r"\[[^\]]*\]|\.[^.\[]*|.+")


def require_path(model: type[RecordModel], path: str) -> None:
    """Raise `ValueError` unless the model has a string at `path`, or leaves that part open."""
    __tracebackhide__ = True
    kinds: list[Any] = [model]
    passed = ""
    for step in [*_STEP.findall(f".{path}"), ""]:
        if dict in kinds or (not step and str in kinds):
            return
        steps = [pair for kind in kinds for pair in _steps_from(kind)]
        kinds = [kind for name, kind in steps if name == step]
        if not kinds:
            known = sorted({f"{passed}{name}".removeprefix(".") for name, _ in steps})
            hint = f" It has {', '.join(known)}." if known else ""
            raise ValueError(
                f"{collection_of(model)} has no link at {path!r}.{hint} For a field that the "
                "lexicon does not list, give the collection as an NSID."
            )
        passed += step


def _steps_from(kind: Any) -> Iterator[tuple[str, Any]]:
    """Each step that can follow, with a type that it leads to."""
    if _is_model(kind):
        kind.model_rebuild()
        for name, field in kind.model_fields.items():
            if field.alias != "$type":
                for member, _ in _members(field.annotation, kind.__module__):
                    yield f".{field.alias or name}", member
    elif isinstance(kind, list):
        for member, in_union in kind:
            if _is_model(member) and (named := member.model_fields.get("type_")):
                yield f"[{named.default}]", member
            # An item of a union always has a $type, and so is never found under `[]`.
            if not in_union:
                yield "[]", member


def _members(kind: Any, module: str, in_union: bool = False) -> Iterator[tuple[Any, bool]]:
    """A model, `str`, `dict` or a list of an array's members, for each form that a type allows."""
    origin, arguments = get_origin(kind), get_args(kind)
    if isinstance(kind, str | ForwardRef):
        # Generated aliases are quoted, so that lexicons can refer to each other in a circle.
        source = kind if isinstance(kind, str) else kind.__forward_arg__
        yield from _members(eval(source, vars(sys.modules[module])), module, in_union)
    elif hasattr(kind, "__value__"):
        yield from _members(kind.__value__, kind.__module__, in_union)
    elif origin is Annotated:
        yield from _members(arguments[0], module, in_union or ByType in arguments)
    elif origin in (Union, UnionType):
        for each in arguments:
            yield from _members(each, module, in_union)
    elif origin is list:
        yield list(_members(arguments[0], module)), in_union
    elif origin is Literal:
        yield type(arguments[0]), in_union
    elif kind is not Unlisted:
        yield origin or kind, in_union


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Model)
