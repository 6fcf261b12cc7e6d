"""Faults of a host and its reverse proxy. tests/live/deployment makes them in real ones."""

import asyncio
import time
from contextlib import suppress
from email.utils import formatdate

from tests.faults.discovery import page
from tests.rig import Reply, fault

ALLOW_ORIGIN, ALLOW_HEADERS = "Access-Control-Allow-Origin", "Access-Control-Allow-Headers"


@fault(
    {"oauth.metadata.cors": ["server-metadata", "resource-metadata", "par", "token"]},
    on=["/.well-known/*", "/oauth/*"],
)
async def oauth_without_cors(call):
    (await call.forward()).headers.popall(ALLOW_ORIGIN, None)


@fault({"xrpc.cors.responses": ["success", "once"]}, on="sync.getBlob")
async def origin_allowed_twice(call):
    (await call.forward()).headers.add(ALLOW_ORIGIN, "*")


@fault({"xrpc.cors.responses": "errors"})
async def errors_without_cors(call):
    if not (reply := await call.forward()).ok:
        reply.headers.popall(ALLOW_ORIGIN, None)


@fault({"xrpc.cors.preflight": ["proxy-headers", "app-headers"]}, bug="FB-01")
async def fixed_allow_list(call):
    (await call.forward()).headers[ALLOW_HEADERS] = "Authorization, Content-Type, DPoP"


@fault({"xrpc.cors.preflight": "credentials"})
async def wildcard_allow_list(call):
    (await call.forward()).headers[ALLOW_HEADERS] = "*"


@fault({"deployment.websocket.upgrade": "upgrades"}, on="sync.subscribeRepos")
async def upgrade_dropped(call):
    for name in ("Upgrade", "Connection"):
        call.headers.popall(name, None)


@fault({"deployment.clock.skew": "close"}, bug="FB-59")
async def slow_clock(call):
    (await call.forward()).headers["Date"] = formatdate(time.time() - 90, usegmt=True)


@fault({"deployment.proxy.redirects": "direct"}, on="sync.listRepos")
async def adds_a_slash(call):
    return Reply(301, headers={"Location": f"{call.path}/"})


@fault({"deployment.proxy.error-pages": "not-html"})
async def errors_intercepted(call):
    reply = await call.forward()
    return reply if reply.ok else page(reply.status)


@fault(
    {"deployment.websocket.quiet": "stays-open"},
    on="sync.subscribeRepos",
    options={"allow_slow": True, "quiet_time": 1.5},
    needs_silence=True,
)
async def silence_taken_for_death(call):
    async def until_quiet(messages):
        with suppress(TimeoutError):
            while True:
                yield await asyncio.wait_for(anext(messages), 0.3)

    reply = await call.forward()
    reply.messages = until_quiet(reply.messages)


@fault({"deployment.proxy.authorization": "arrives"}, on="server.getSession")
async def authorization_kept_back(call):
    call.headers.popall("Authorization", None)


@fault({"deployment.proxy.upload-limit": "accepted"}, on="repo.uploadBlob")
async def bodies_capped(call):
    return page(413) if len(call.body) > 2**20 else None


@fault(
    {"deployment.cache.fresh": "current", "deployment.cache.private": "not-shared"},
    on=["repo.listRecords", "server.getSession"],
)
async def everything_cached(call):
    kept, address = call.state.setdefault("kept", {}), (call.path, *call.query.items())
    if address not in kept:
        kept[address] = (await call.success()).json
    return Reply(200, kept[address])


@fault({"deployment.oauth.routes": "forwarded"}, on="/oauth/*", bug="FB-56")
async def oauth_not_routed(call):
    return page(404)


@fault({"deployment.oauth.assets": ["drawn", "complete"]}, on="/@atproto/*", bug="FB-56")
async def assets_go_to_another_site(call):
    return page(200)
