"""What keeps a relay from following a server. The relay reads through the proxy too."""

from atcontract.protocol.tid import make_tid
from tests.live.lifecycle.relay import USER_AGENT, relay_for
from tests.rig import error, fault

KNOWN, SEQUENCE = "integration.host.known", "integration.host.sequence"
REVISION, DELIVERY = "integration.account.revision", "integration.account.delivery"
HOSTS, COLLECTION = "integration.listing.hosts", "integration.listing.collection"


def with_relay(rig):
    return {"upstream": relay_for(rig.url), "timeout": 3}


def is_relay(call):
    return call.headers.get("User-Agent") == USER_AGENT


@fault(
    {KNOWN: "known", REVISION: "known", DELIVERY: "known", HOSTS: "listed", COLLECTION: "listed"},
    options=with_relay,
)
async def bot_filter_blocks_the_relay(call):
    if is_relay(call):
        return error(403, "Forbidden")


@fault({KNOWN: "followed"}, on="sync.subscribeRepos", options=with_relay)
async def proxy_drops_the_upgrade(call):
    return error()


@fault(
    {SEQUENCE: "not-behind", REVISION: "caught-up"}, on="sync.subscribeRepos", options=with_relay
)
async def relay_stalled_long_ago(call):
    async for frame in call.frames():
        frame.payload["time"] = "2024-01-01T00:00:00.000Z"
        if not is_relay(call) or frame.payload["seq"] <= 4:
            yield frame


@fault({SEQUENCE: "not-ahead", REVISION: "not-ahead"}, on="sync.subscribeRepos", options=with_relay)
async def restored_from_a_backup(call):
    """The relay remembers later events than the server now has."""
    async for frame in call.frames():
        if is_relay(call):
            frame.payload["seq"] += 1_000_000
            if "rev" in frame.payload:
                frame.payload["rev"] = make_tid(2**52)
        yield frame


@fault({REVISION: "active"}, on="sync.subscribeRepos", options=with_relay)
async def activation_never_announced(call):
    async for frame in call.frames():
        if frame.type == "#account":
            frame.payload.update(active=False, status="deactivated")
        yield frame
