"""Whether the paths that signing in takes, beyond /xrpc/, lead to the server."""

import asyncio
from contextlib import suppress
from urllib.parse import urljoin

from yarl import URL

from atcontract.client.oauth.browser import NAVIGATION
from atcontract.client.pages import TEXT, read_page
from atcontract.handwritten.kit.cors import send_preflight
from atcontract.handwritten.kit.oauth_metadata import authorization_server, web_url
from atcontract.runner.dsl import BrokenPrerequisite, Context, Exchange, Skip, fixture, must, should

from . import deployment_check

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
        str(url), _MAX_REDIRECTS, headers=NAVIGATION, max_body=_PAGE_BYTES, truncate=True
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
    token = await _endpoint(ctx, "token_endpoint")
    authorization = await _endpoint(ctx, "authorization_endpoint")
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
    html = read_page(shown.text if shown.media_type == "text/html" else "")
    base = next((each.attrib["href"] for each in html.iterfind("base[@href]")), "")
    sources = [link for each in html.iter("script") if (link := each.get("src"))]
    sheets = [each for each in html.iter("link") if each.get("rel", "").lower() == "stylesheet"]
    visible = (each for each in html if each.tag in (TEXT, "button", "form"))
    blank = not any(each.tag == "form" or "".join(each.itertext()).strip() for each in visible)

    async def load(links: list[str]) -> list[Exchange]:
        own = []
        for link in links[:_MAX_FILES]:
            with suppress(ValueError):
                url = URL(urljoin(urljoin(shown.request.url, base), link.strip()))
                own += [str(url)] if str(url.origin()) == shown.request.origin else []
        headers = {"Accept-Encoding": "identity"}
        return await asyncio.gather(
            *(
                ctx.xrpc.follow(url, _MAX_REDIRECTS, headers=headers, max_body=2**10, truncate=True)
                for url in own
            )
        )

    links = [link for each in sheets if (link := each.get("href"))]
    scripts, styles = await asyncio.gather(load(sources), load(links))
    if not scripts + styles:
        raise Skip("the authorization endpoint shows no page with files of its own")
    for reply in scripts + styles:
        _expect_file(ctx, "complete", reply)
    if blank and scripts and len(scripts) == len(sources):
        _expect_file(ctx, "drawn", max(scripts, key=_is_file))


def _is_file(reply: Exchange) -> bool:
    """Another site may answer every path with its front page, and Caddy with nothing at all."""
    return reply.ok and bool(reply.body) and reply.media_type != "text/html"


def _expect_file(ctx: Context, id: str, reply: Exchange) -> None:
    reply.require_server()
    actual = f"{reply.status} ({reply.media_type or 'no type'}) for {URL(reply.request.url).path}"
    ctx.judge(id, _is_file(reply), expected="the file", actual=actual, on=reply)
