"""A changelog as text, Markdown or JSON."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import groupby

from atcontract.codegen.diff import Changelog, Kind, LexiconChange
from atcontract.protocol.text import code_span, printable

_HEADINGS: dict[Kind, str] = {
    "breaking": "Breaking",
    "compatible": "Compatible",
    "wording": "Reworded",
}
# A backslash stops markup, but forges still link bare addresses and notify @names.
_MARKDOWN_SENSITIVE = re.compile(r"""\S*(?:[^\w\s.,"'/-]|_|\w\.\w)\S*?(?=[.,]?(?:\s|$))""")


def as_text(changelog: Changelog) -> str:
    lines = [f"{changelog.old} to {changelog.new}: {_summary(changelog)}"]
    for heading, lexicons in _sections(changelog):
        lines += ["", heading]
        for nsid, changes in lexicons:
            lines.append(f"  {nsid}")
            for change in changes:
                lines.append(f"    {change.sentence} [{change.rule}]")
                lines += [f"      {line}" for line in _consequences(change)]
    return "\n".join(map(printable, lines))


def as_markdown(changelog: Changelog) -> str:
    title = f"# Lexicon changes from {code_span(changelog.old)} to {code_span(changelog.new)}"
    lines = [title, "", _summary(changelog).capitalize()]
    for heading, lexicons in _sections(changelog):
        lines += ["", f"## {heading}", ""]
        for nsid, changes in lexicons:
            lines.append(f"- {code_span(nsid)}")
            for change in changes:
                prose = printable(" ".join((change.sentence, *_consequences(change))))
                inert = _MARKDOWN_SENSITIVE.sub(lambda word: code_span(word[0]), prose)
                lines.append(f"  - {inert} ({code_span(change.rule)})")
    return "\n".join(lines)


def as_json(changelog: Changelog) -> str:
    return json.dumps({"format": 1, "breaking": changelog.breaking, **asdict(changelog)}, indent=2)


RENDERERS: dict[str, Callable[[Changelog], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "json": as_json,
}


def _sections(changelog: Changelog) -> Iterator[tuple[str, "groupby[str, LexiconChange]"]]:
    for kind, heading in _HEADINGS.items():
        if changes := [change for change in changelog.changes if change.kind == kind]:
            yield heading, groupby(changes, key=lambda change: change.lexicon)


def _summary(changelog: Changelog) -> str:
    kinds = [change.kind for change in changelog.changes]
    counts = (f"{kinds.count(kind)} {name.lower()}" for kind, name in _HEADINGS.items())
    return f"{', '.join(counts)}." if changelog.changes else "no changes."


def _consequences(change: LexiconChange) -> Iterator[str]:
    if change.hurts:
        yield f"Hurts {' and '.join(change.hurts)}."
    reached = (*change.endpoints, *change.records)
    if change.kind != "wording" and reached not in ((), (change.lexicon,)):
        yield f"Reaches {', '.join(reached)}."
