"""Faults that show when a handle or a DID document changes."""

import aiohttp

from tests.live.firehose.tampering import BRISK, STREAM
from tests.rig import Reply, error, fault, repair
from tests.rig.backstage import caller, fields, select


@repair({"identity.handle.change": "copy-renewed"}, on="repo.describeRepo")
async def did_document_fetched_anew(call):
    """The reference has this bug itself: didDoc is stale after a handle change. cocoon@b207120"""
    repo = (await call.success()).json
    async with aiohttp.request("GET", f"{call.stack.plc_url}/{repo['did']}") as published:
        repo["didDoc"] = await published.json(content_type=None)


@fault({"identity.handle.change": "old-released"}, on="identity.updateHandle")
async def old_handle_still_resolves(call):
    """A handle change adds the new name and leaves the old one. Handle spec"""
    for handle in select(call, "account", "select handle from actor where did = ?", caller(call)):
        call.state[handle] = caller(call)


@old_handle_still_resolves.also("identity.resolveHandle")
async def _(call):
    if not (await call.forward()).ok and (did := call.state.get(call.query.get("handle"))):
        return Reply(200, {"did": did})


@old_handle_still_resolves.also("/.well-known/atproto-did")
async def _(call):
    if not (await call.forward()).ok and (did := call.state.get(call.headers["Host"])):
        return Reply(body=did, headers={"Content-Type": "text/plain"})


@fault({"identity.plc.signature": "other-entries"}, on="identity.signPlcOperation")
async def plc_operation_refuses_other_services(call):
    """Only the PDS service type is known, so a labeler cannot be added. tranquil@3018a20"""
    services = fields(call).get("services")
    if isinstance(services, dict) and services.keys() - {"atproto_pds"}:
        return error(400, "InvalidRequest", "Unknown service type")


@fault({"identity.handle.change": "announced"}, on="identity.updateHandle", options=BRISK)
async def identity_event_has_old_handle(call):
    """The event is built from the account as it was before the change. Sync spec"""
    old = select(call, "account", "select handle from actor where did = ?", caller(call))
    if old and isinstance(call.json, dict):
        call.state[caller(call), str(call.json.get("handle")).lower()] = old[0]


@identity_event_has_old_handle.also(STREAM)
async def _(call):
    async for frame in call.frames():
        if old := call.state.get((frame.payload.get("did"), frame.payload.get("handle"))):
            frame.payload["handle"] = old
        yield frame
