"""Whether the paths that signing in takes, beyond /xrpc/, lead to the server."""

import asyncio
from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import urljoin

from yarl import URL

from atcontract.handwritten.kit.oauth_metadata import authorization_server, web_url
from atcontract.runner.dsl import (
    BrokenPrerequisite,
    Context,
    Exchange,
    Skip,
    fixture,
    must,
    should,
)

from . import deployment_check
from .cors import send_preflight

_NAVIGATION = {
    "Accept": "text/html,*/*",
    "Sec-Fetch-Mode": "navigate",
    "Sec-Fetch-Dest": "document",
    "Sec-Fetch-Site": "none",
}
_MAX_REDIRECTS = 3
_PAGE_BYTES = 2**18
# Of scripts, and of style sheets.
_MAX_FILES = 3


async def _endpoint(ctx: Context, field: str) -> URL:
    url = web_url((await ctx.use(authorization_server)).reply.need(str, field))
    if url is None:
        raise BrokenPrerequisite(f"needs {field} to be a URL")
    return url


async def _visit(ctx: Context, url: URL) -> Exchange:
    return await ctx.xrpc.follow(
        str(url), _MAX_REDIRECTS, headers=_NAVIGATION, max_body=_PAGE_BYTES, truncate=True
    )


@fixture()
async def page(ctx: Context) -> Exchange:
    """With no request pending this is an error page, made of the same files as the real one."""
    return await _visit(ctx, await _endpoint(ctx, "authorization_endpoint"))


@deployment_check(
    "deployment.oauth.routes",
    rationale="A proxy that forwards only some paths often leaves out /oauth/.",
    expectations=[
        must(
            "forwarded",
            "The OAuth endpoints are not answered as paths that do not exist.",
            cites=["OAUTH-06", "OAUTH-83"],
        )
    ],
)
async def routes(ctx: Context) -> None:
    """The endpoints that the OAuth metadata names are there."""
    token, authorization = [
        await _endpoint(ctx, f"{e}_endpoint") for e in ("token", "authorization")
    ]
    missing = authorization.parent / "atcontract-no-such-page"
    reply, control, preflight = await asyncio.gather(
        ctx.use(page), _visit(ctx, missing), send_preflight(ctx, "POST", str(token), ["dpop"])
    )
    reply.require_server()
    # Each sign has an innocent reading by itself: one page for all paths, or no CORS.
    alike = _gist(reply, authorization) == _gist(control, missing)
    ctx.judge(
        "forwarded",
        not alike or (preflight.ok and "Access-Control-Allow-Origin" in preflight.headers),
        expected="an answer from the authorization server",
        actual=f"{reply.outcome} for {authorization.path}, just as for {missing.path}",
        on=reply,
    )


def _gist(reply: Exchange, asked: URL) -> tuple[int, str]:
    return reply.status, reply.text.replace(asked.path, "")


class _PageParts(HTMLParser):
    """The files that a page loads, and whether it shows anything without them."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.scripts: list[str] = []
        self.styles: list[str] = []
        self.base = ""
        self.blank = True
        self._unseen: str | None = None
        # That is how some Python versions reject a malformed declaration.
        with suppress(AssertionError):
            self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "script" and given.get("src"):
            self.scripts.append(given["src"])
        elif tag == "link" and given.get("rel", "").lower() == "stylesheet" and given.get("href"):
            self.styles.append(given["href"])
        elif tag == "base":
            self.base = self.base or given.get("href", "")
        elif tag == "form":
            self.blank = False
        if tag in ("script", "style", "title", "noscript"):
            self._unseen = self._unseen or tag

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unseen:
            self._unseen = None

    def handle_data(self, data: str) -> None:
        if data.strip() and not self._unseen:
            self.blank = False


@deployment_check(
    "deployment.oauth.assets",
    rationale="The reference's pages load from /@atproto/. Where that is not forwarded, every "
    "OAuth call succeeds and people see a blank page.",
    expectations=[
        must("drawn", "A sign-in page that is blank without scripts gets one.", cites="OAUTH-83"),
        should("complete", "The sign-in page's scripts and style sheets load.", cites="OAUTH-83"),
    ],
)
async def assets(ctx: Context) -> None:
    """A browser can show the sign-in page."""
    shown = await ctx.use(page)
    parts = _PageParts(shown.text if shown.media_type == "text/html" else "")

    async def load(links: list[str]) -> list[Exchange]:
        own = []
        for link in links[:_MAX_FILES]:
            with suppress(ValueError):
                url = URL(urljoin(urljoin(shown.request.url, parts.base), link.strip()))
                own += [str(url)] if str(url.origin()) == shown.request.origin else []
        headers = {"Accept-Encoding": "identity"}
        return await asyncio.gather(
            *(
                ctx.xrpc.follow(url, _MAX_REDIRECTS, headers=headers, max_body=2**10, truncate=True)
                for url in own
            )
        )

    scripts, styles = await asyncio.gather(load(parts.scripts), load(parts.styles))
    if not scripts + styles:
        raise Skip("the authorization endpoint shows no page with files of its own")
    for reply in scripts + styles:
        _expect_file(ctx, "complete", reply)
    if parts.blank and scripts and len(scripts) == len(parts.scripts):
        _expect_file(ctx, "drawn", max(scripts, key=_is_file))


def _is_file(reply: Exchange) -> bool:
    """Another site may answer every path with its front page, and Caddy with nothing at all."""
    return reply.ok and bool(reply.body) and reply.media_type != "text/html"


def _expect_file(ctx: Context, id: str, reply: Exchange) -> None:
    reply.require_server()
    actual = f"{reply.status} ({reply.media_type or 'no type'}) for {URL(reply.request.url).path}"
    ctx.judge(id, _is_file(reply), expected="the file", actual=actual, on=reply)
