"""Account methods that are served, but do not do their work."""

from tests.rig import error, fault


@fault({"account.deletion.complete": "deleted"}, on="server.deleteAccount")
async def deletion_always_fails(call):
    return error(400, "Internal server error")


@fault({"migration.inbound.content": "missing-listed"}, on="repo.listMissingBlobs")
async def no_blob_ever_missing(call):
    (await call.success()).json = {"blobs": []}


@fault(
    {"journeys.migration.endpoints": "server.checkAccountStatus"},
    on="server.checkAccountStatus",
)
async def account_status_under_another_name(call):
    return error(501, "MethodNotImplemented")
