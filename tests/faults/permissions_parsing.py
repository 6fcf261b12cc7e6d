"""Faults in how a scope is read and matched against a request."""

from yarl import URL

from tests.live.oauth.wire import (
    PAR,
    TOKEN,
    as_owner,
    refusal,
    remember_owner,
    remember_scopes,
    scopes_of,
)
from tests.rig import fault


def _allows(scope, write):
    name, _, query = scope.partition("?")
    given = URL(f"?{query}").query
    collections = {name.partition(":")[2], *given.getall("collection", [])}
    action = write["$type"].partition("#")[2]
    named = name.partition(":")[0] == "repo" and collections & {"*", write["collection"]}
    return named and action in given.getall("action", [action])


@fault({"permissions.scope.syntax": "spellings"}, on=PAR)
async def scope_without_positional_part_refused(call):
    """The resource name is taken to end at a colon, so repo?... is unknown. cirrus@54ab459"""
    reply = await call.success()
    if any("?" in scope.partition(":")[0] for scope in call.form.get("scope", "").split()):
        return refusal("invalid_scope", like=reply)


@fault({"permissions.repo.actions": "mixed-batch"}, on="repo.applyWrites")
async def batch_permission_from_first_write(call):
    """Only the first write of a batch is held against the scope. Permission spec, repo"""
    if (await call.forward()).status == 403:
        scopes = scopes_of(call)
        if any(_allows(scope, call.json["writes"][0]) for scope in scopes):
            await as_owner(call)


@fault({"permissions.blob.types": "others"}, on="repo.uploadBlob")
async def blob_permission_ignores_type(call):
    """Any blob scope allows every type. Permission spec, blob"""
    has_one = any(scope.startswith("blob") for scope in scopes_of(call))
    if (await call.forward()).status == 403 and has_one:
        await as_owner(call)


for _each in (batch_permission_from_first_write, blob_permission_ignores_type):
    _each.also(TOKEN)(remember_scopes)
    _each.also("server.createAccount")(remember_owner)
