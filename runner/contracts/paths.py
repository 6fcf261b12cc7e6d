"""Paths to the values in a request, as variants spell them."""

from urllib.parse import quote

ITEM = "0"
PARAMETER = "?"


def join(path: str, step: str) -> str:
    return f"{path}/{step}" if path not in ("", PARAMETER) else path + step


def field_step(name: str) -> str:
    """A field's name, escaped so that it cannot be taken for any other step."""
    return "%30" if name == ITEM else quote(name, safe="$")


def member_step(ref: str, home: str) -> str:
    """A union member's name, which is short inside its own lexicon."""
    nsid, _, name = ref.partition("#")
    return f"{'' if nsid == home else nsid}#{quote(name, safe='')}"


def is_member(step: str) -> bool:
    return "#" in step


def lineage(path: str) -> list[str]:
    """The paths that lead to this one, outermost first, itself included."""
    steps = path.split("/") if path else []
    return ["/".join(steps[: end + 1]) for end in range(len(steps))]


def last_step(path: str) -> str:
    return path.rpartition("/")[2].removeprefix(PARAMETER)
