"""A changelog for people, for programs, and for a pull request."""

import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from atcontract.codegen.diff.changelog import Changelog, Kind, LexiconChange
from atcontract.protocol.text import code_span, printable

_HEADINGS: dict[Kind, str] = {
    "breaking": "Breaking",
    "guess": "Possible renames",
    "accepted": "Accepted",
    "compatible": "Compatible",
    "wording": "Reworded",
}
_ANNOTATIONS: dict[Kind, str] = {"breaking": "error", "guess": "warning", "accepted": "notice"}
# A backslash stops markup, but forges still link bare addresses and notify @names.
_MARKDOWN_SENSITIVE = re.compile(r"""[^\w\s.,"'/-]|_|\w\.\w""")


def as_text(changelog: Changelog) -> str:
    lines = [f"{changelog.old} to {changelog.new}: {_summary(changelog)}", *changelog.notices]
    for heading, lexicons in _sections(changelog):
        lines += ["", heading]
        for nsid, changes in lexicons:
            lines.append(f"  {nsid}")
            for change in changes:
                lines.append(f"    {change.sentence} [{change.rule}]")
                lines += [f"      {line}" for line in _consequences(change)]
    for heading, remarks in _remarks(changelog):
        lines += ["", heading, *(f"  {remark}" for remark in remarks)]
    return "\n".join(map(printable, lines))


def as_markdown(changelog: Changelog) -> str:
    title = f"# Lexicon changes from {code_span(changelog.old)} to {code_span(changelog.new)}"
    lines = [title, "", _summary(changelog).capitalize(), *map(_inert, changelog.notices)]
    for heading, lexicons in _sections(changelog):
        lines += ["", f"## {heading}", ""]
        for nsid, changes in lexicons:
            lines.append(f"- {code_span(nsid)}")
            for change in changes:
                prose = _inert(" ".join((change.sentence, *_consequences(change))))
                lines.append(f"  - {prose} ({code_span(change.rule)})")
    for heading, remarks in _remarks(changelog):
        lines += ["", f"## {heading}", "", *(f"- {code_span(remark)}" for remark in remarks)]
    return "\n".join(lines)


def as_json(changelog: Changelog) -> str:
    return json.dumps({"format": 1, "breaking": changelog.breaking, **asdict(changelog)}, indent=2)


def as_github(changelog: Changelog) -> str:
    """Workflow commands, which GitHub Actions shows at the changed lines of a pull request."""
    lines = [
        _annotation("error", f"{fault.path}: {fault.problem}", "invalid", fault.file, fault.line)
        for fault in changelog.new_faults
    ]
    for kind, level in _ANNOTATIONS.items():
        for change in _of_kind(changelog, kind):
            message = " ".join((f"{change.lexicon}:", change.sentence, *_consequences(change)))
            lines.append(_annotation(level, message, change.rule, change.file, change.line))
    lines += [_annotation("warning", entry, "stale entry") for entry in changelog.stale]
    lines += [_annotation("notice", notice, "lexicons") for notice in changelog.notices]
    return "\n".join((*lines, f"Lexicons: {_summary(changelog)}"))


def as_entries(changelog: Changelog) -> str:
    """An entry of the accepted-changes file for each breaking change, lacking only its reason."""
    lines = []
    for change in _of_kind(changelog, "breaking"):
        entry = {key: getattr(change, key) for key in ("lexicon", "rule", "path", "sentence")}
        lines += ["", "[[accept]]"]
        lines += [f"{key} = {json.dumps(text, ensure_ascii=False)}" for key, text in entry.items()]
        lines += ['reason = ""']
    text = "\n".join(lines)
    return "".join(c if c.isprintable() or c == "\n" else f"\\U{ord(c):08x}" for c in text)


RENDERERS: dict[str, Callable[[Changelog], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "json": as_json,
    "github": as_github,
    "accept": as_entries,
}


def _of_kind(changelog: Changelog, kind: Kind) -> list[LexiconChange]:
    return [change for change in changelog.changes if change.kind == kind]


def _sections(changelog: Changelog) -> Iterator[tuple[str, "groupby[str, LexiconChange]"]]:
    for kind, heading in _HEADINGS.items():
        if changes := _of_kind(changelog, kind):
            yield heading, groupby(changes, key=lambda change: change.lexicon)


def _remarks(changelog: Changelog) -> list[tuple[str, list[str]]]:
    remarks = {
        "Faults that the old side had": list(map(str, changelog.old_faults)),
        "Stale entries of the accepted changes": list(changelog.stale),
        "New faults": list(map(str, changelog.new_faults)),
    }
    return [(heading, lines) for heading, lines in remarks.items() if lines]


def _summary(changelog: Changelog) -> str:
    counts = []
    for kind, heading in _HEADINGS.items():
        count = len(_of_kind(changelog, kind))
        if count or (changelog.changes and kind not in ("guess", "accepted")):
            counts.append(f"{count} {heading.lower().removesuffix('s' * (count == 1))}")
    if count := len(changelog.new_faults):
        counts.append(f"{count} new fault{'s' * (count > 1)}")
    return f"{', '.join(counts) or 'no changes'}."


def _consequences(change: LexiconChange) -> Iterator[str]:
    if change.kind == "guess":
        yield "A rename breaks both parties. If it is one, keep the old field."
    if change.hurts:
        yield f"Hurts {' and '.join(change.hurts)}."
    reached = (*change.endpoints, *change.records)
    if change.kind != "wording" and reached not in ((), (change.lexicon,)):
        yield f"Reaches {', '.join(reached)}."
    if change.reason:
        yield f"Accepted: {change.reason}"


def _inert(prose: str) -> str:
    """Markdown that shows each word as it is."""
    words = []
    for word in printable(prose).split(" "):
        stem = word[:-1] if word.endswith((".", ",")) else word
        words.append(
            code_span(stem) + word[len(stem) :] if _MARKDOWN_SENSITIVE.search(stem) else word
        )
    return " ".join(words)


def _annotation(
    level: str, message: str, title: str, file: str | None = None, line: int | None = None
) -> str:
    def escape(text: str, special: str) -> str:
        return "".join(f"%{ord(c):02X}" if c in special else c for c in printable(text))

    if file:  # GitHub knows a file by its real path in the repository.
        root = os.path.realpath(os.environ.get("GITHUB_WORKSPACE", "."))
        file = Path(os.path.relpath(os.path.realpath(file), root)).as_posix()
    properties = {"file": file, "line": line, "title": title}
    listed = ",".join(f"{key}={escape(str(v), '%:,')}" for key, v in properties.items() if v)
    return f"::{level} {listed}::{escape(message, '%')}"
