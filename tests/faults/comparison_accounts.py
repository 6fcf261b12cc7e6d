"""A way to differ from the reference for each tier 4 scenario about an account's life."""

from tests.faults.comparison import differs
from tests.rig import Reply, error


@differs("signup.event-order", on="sync.subscribeRepos")
async def commit_comes_first(call):
    held = {}
    async for frame in call.frames():
        if frame.type == "#identity":
            held[frame.payload["did"]] = frame
            continue
        yield frame
        if frame.type == "#commit" and (identity := held.pop(frame.payload["repo"], None)):
            yield identity


@differs("signup.identity-handle", on="sync.subscribeRepos")
async def identity_without_handle(call):
    async for frame in call.frames():
        frame.payload.pop("handle", None)
        yield frame


@differs("signup.taken-handle", on="server.createAccount")
async def taken_handle_is_conflict(call):
    return error(409, "Conflict") if b"already taken" in (await call.forward()).body else None


@differs("signup.taken-email", on="server.createAccount")
async def capitals_are_another_address(call):
    if call.json and call.json["email"].isupper():
        call.json["email"] = f"other{call.json['email']}"


@differs("handle.set-again", on="identity.updateHandle")
async def same_handle_does_nothing(call):
    return Reply(200) if call.json else None


@differs("activation.again", on="server.activateAccount")
async def activates_only_the_inactive(call):
    session = await call.xrpc("server.getSession")
    return error(message="Already active") if session.json.get("active") else None


@differs("deactivated.again", on="server.deactivateAccount")
async def deactivates_only_the_active(call):
    session = await call.xrpc("server.getSession")
    return error(message="Not active") if session.json.get("active") is False else None


@differs("deactivated.owner-export", "takedown.owner-export", on="sync.getRepo")
async def owner_is_anyone(call):
    call.headers.popall("Authorization", None)


@differs("deactivated.write-error", on="repo.createRecord")
async def inactive_token_is_invalid(call):
    return error(401, "InvalidToken") if b"Deactivated" in (await call.forward()).body else None
