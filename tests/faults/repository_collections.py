"""Servers that were built for one app's records."""

from tests.rig import error, fault
from tests.rig.backstage import fields


@fault({"repo.create.stored": "accepted"}, on=("repo.createRecord", "repo.putRecord"))
async def unknown_lexicons_refused(call):
    if not fields(call).get("collection", "app.bsky.").startswith("app.bsky."):
        return error(501, "MethodNotImplemented")


@fault({"repo.delete.gone": "describe"}, on="repo.describeRepo")
async def collections_hard_coded(call):
    (await call.success()).json["collections"] = [
        "app.bsky.actor.profile",
        "app.bsky.feed.post",
    ]
