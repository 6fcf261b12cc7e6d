"""The form of an XRPC error."""

import re
from typing import Literal

from atcontract.client.exchange import Exchange

_ERROR_NAME = re.compile(r"[!-~]+")


def envelope_problem(reply: Exchange) -> tuple[Literal["json", "envelope", "name"], str] | None:
    """The first part of a refusal that is out of form, and how."""
    if reply.media_type != "application/json":
        return "json", f"the content type is {reply.media_type or 'missing'}"
    if reply.error is None:
        return "envelope", "the body has no string `error`"
    if not isinstance(reply.json.get("message", ""), str):
        return "envelope", "`message` is not a string"
    if not _ERROR_NAME.fullmatch(reply.error):
        return "name", f"{reply.error!r} is not an ASCII name without spaces"
    return None
