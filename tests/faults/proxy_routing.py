"""Service proxying that takes only the methods that the server has heard of."""

from tests.rig import error, fault


@fault({"proxy.request.forwarded": "arrives"}, on="/xrpc/*")
async def only_bluesky_methods_proxied(call):
    known = call.nsid.startswith(("app.bsky.", "chat.bsky.", "com.atproto."))
    if "atproto-proxy" in call.headers and not known:
        return error(404, "NotFound")
