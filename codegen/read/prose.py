"""The parts of a lexicon that are written for people."""

import re
from typing import Any

DEPRECATED = "Deprecated."
"""All that the pin keeps of a description."""

PROSE_KEYS = ("description", "title", "title:lang", "detail", "detail:lang")

# Lexicon has no keyword for it. By convention the word opens a sentence, or is in capitals.
_DEPRECATION = re.compile(r"(?:^|[.(\[])\s*(?i:deprecated)\b|\bDEPRECATED\b")


def is_deprecated(node: dict[str, Any]) -> bool:
    return bool(_DEPRECATION.search(node.get("description", "")))


def without_prose(node: Any) -> Any:
    """A copy of a document, or part of one, whose descriptions only mark deprecations."""
    if isinstance(node, list):
        return [without_prose(item) for item in node]
    if not isinstance(node, dict):
        return node
    copy = {key: without_prose(value) for key, value in node.items()}
    # A property may be named "description" too, but its value is a schema.
    if isinstance(node.get("description"), str):
        if is_deprecated(node):
            copy["description"] = DEPRECATED
        else:
            del copy["description"]
    return copy
