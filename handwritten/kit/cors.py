"""Requests as a page on another origin makes them, and what a browser lets that page see."""

import re
from collections.abc import Sequence

from atcontract.runner.dsl import Context, Exchange

APP_ORIGIN = "https://app.example.com"
FROM_APP = {"Origin": APP_ORIGIN}


def listed(reply: Exchange, header: str) -> list[str]:
    """The names in a header that lists some, in lower case."""
    return re.findall(r"[^\s,]+", ",".join(reply.headers.getall(header, [])).lower())


def expect_readable(ctx: Context, id: str, reply: Exchange) -> bool:
    """Whether a page at APP_ORIGIN may read the reply."""
    values = reply.headers.getall("Access-Control-Allow-Origin", [])
    return ctx.judge(
        id,
        values in (["*"], [APP_ORIGIN]),
        expected=f"one Access-Control-Allow-Origin: * or {APP_ORIGIN}",
        actual=", ".join(values) or "none",
        on=reply,
        note="the server and a reverse proxy may both be adding it" if len(values) > 1 else None,
    )


async def send_preflight(ctx: Context, method: str, url: str, names: Sequence[str]) -> Exchange:
    asked = {
        "Access-Control-Request-Method": method,
        "Access-Control-Request-Headers": ",".join(names),
    }
    return await ctx.fetch("OPTIONS", url, headers=FROM_APP | asked, audited=False)
