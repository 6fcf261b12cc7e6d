"""The file of breaking changes that a project has decided to make."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ValidationError, model_validator

from atcontract.codegen.diff.changelog import Changelog, LexiconChange
from atcontract.codegen.diff.rules import RULES
from atcontract.protocol.errors import InputError
from atcontract.toml_files import read_toml

_PROBLEMS = {"missing": "is missing", "extra_forbidden": "is not a key that this file has"}


def _known_rule(rule: str) -> str:
    if rule not in RULES:
        raise ValueError(f'names no rule of diff: "{rule}"')
    return rule


def _filled_in(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return text.strip()


_Text = Annotated[str, AfterValidator(_filled_in)]
_Rule = Annotated[_Text, AfterValidator(_known_rule)]
# People write a namespace as `com.example.*` too.
_Prefix = Annotated[_Text, BeforeValidator(lambda p: p.rstrip("* ") if isinstance(p, str) else p)]


class Acceptance(BaseModel, extra="forbid"):
    """One change. With its `sentence`, a later change at the same place is not let through."""

    lexicon: _Text
    rule: _Rule
    path: str = ""
    sentence: str | None = None
    reason: _Text

    def covers(self, change: LexiconChange) -> bool:
        same = (self.lexicon, self.rule, self.path) == (change.lexicon, change.rule, change.path)
        return same and self.sentence in (None, change.sentence)

    def __str__(self) -> str:
        return f"{self.lexicon}: {self.sentence or self.path} [{self.rule}]"


class Exemption(BaseModel, extra="forbid"):
    """Every change under a prefix, or of a rule, or both."""

    prefix: _Prefix = ""
    rule: _Rule | None = None
    reason: _Text

    @model_validator(mode="after")
    def _is_limited(self) -> Self:
        if not (self.prefix or self.rule):
            raise ValueError("needs a prefix or a rule")
        return self

    def covers(self, change: LexiconChange) -> bool:
        return change.lexicon.startswith(self.prefix) and self.rule in (None, change.rule)


class AcceptedChanges(BaseModel, extra="forbid"):
    """The whole file."""

    accept: list[Acceptance] = []
    exempt: list[Exemption] = []

    def applied_to(self, log: Changelog, nsids: Collection[str], only: Sequence[str]) -> Changelog:
        """`nsids` are all the lexicons of both sides. Entries outside `only` are never stale."""
        entries: list[Acceptance | Exemption] = [*self.accept, *self.exempt]

        def judged(change: LexiconChange) -> LexiconChange:
            entry = change.kind == "breaking" and next(
                (e for e in entries if e.covers(change)), None
            )
            return replace(change, kind="accepted", reason=entry.reason) if entry else change

        breaking = [change for change in log.changes if change.kind == "breaking"]
        stale = [
            f"No breaking change matches {entry}"
            for entry in self.accept
            if entry.lexicon.startswith(tuple(only) or "") and not any(map(entry.covers, breaking))
        ]
        stale += [
            f"No lexicon starts with the exempt prefix {entry.prefix}"
            for entry in self.exempt
            if not any(nsid.startswith(entry.prefix) for nsid in nsids)
        ]
        return replace(log, changes=tuple(map(judged, log.changes)), stale=tuple(stale))


def read_accepted(file: Path) -> AcceptedChanges:
    try:
        return AcceptedChanges.model_validate(read_toml(file, "the file"))
    except ValidationError as invalid:
        lines = []
        for error in invalid.errors():
            steps = (f"number {s + 1}" if isinstance(s, int) else f"`{s}`" for s in error["loc"])
            where = re.sub(r"^`(\w+)` (number \d+)", r"[[\1]] \2:", " ".join(steps))
            message = _PROBLEMS.get(error["type"], error["msg"].removeprefix("Value error, "))
            lines.append(f"{file}: {where} {message.replace('Input should', 'must')}")
        raise InputError("\n".join(lines)) from None
