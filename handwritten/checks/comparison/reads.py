"""What anyone can read: listings, optional fields, and what is not there."""

from functools import partial

from atcontract.client import endpoints
from atcontract.client.oauth.clients import fresh_name
from atcontract.runner.dsl import Exchange, Skip

from .scenario import scenario
from .servers import ComparedServer, SharedSteps

_COLLECTIONS_TRIED = 5


def _keys(page: Exchange) -> list[str]:
    count = len(page.need(list, "records"))
    return [page.need(str, "records", index, "uri").rpartition("/")[2] for index in range(count)]


@SharedSteps
async def _first_page(server: ComparedServer) -> tuple[dict[str, str], Exchange]:
    """Which collection has an order to show, and its first page."""
    hosted = await server.hosted()
    for collection in hosted.collections[:_COLLECTIONS_TRIED] or [hosted.record_path[0]]:
        listing = {"repo": hosted.did, "collection": collection}
        page = await server.xrpc.query(endpoints.LIST_RECORDS, {**listing, "limit": 3})
        if len(set(_keys(page))) > 1:
            return listing, page
    raise Skip("needs a hosted account with two records in one collection")


@SharedSteps
async def _handle_domains(server: ComparedServer) -> tuple[list[str], Exchange]:
    reply = await server.xrpc.query(endpoints.DESCRIBE_SERVER)
    domains = [each for each in reply.need(list, "availableUserDomains") if isinstance(each, str)]
    if not domains:
        raise Skip("the server lists no handle domain")
    return domains, reply


@scenario("list.newest-first", "readonly", endpoints.LIST_RECORDS)
async def newest_first(server: ComparedServer) -> None:
    """listRecords gives keys in descending order.

    Keys are mostly timestamps, so apps take the first page for the latest records.
    """
    _, page = await server.use(_first_page)
    keys = _keys(page)
    orders = {tuple(sorted(keys)): "ascending", tuple(sorted(keys, reverse=True)): "descending"}
    server.compare("order of keys", orders.get(tuple(keys), "not sorted"), page)


@scenario("list.key-as-cursor", "readonly", endpoints.LIST_RECORDS)
async def key_as_cursor(server: ComparedServer) -> None:
    """With a record key as its cursor, listRecords starts after that key.

    It is the only way to start a listing at a key or a time, so tools make such cursors.
    """
    listing, page = await server.use(_first_page)
    first, second, *_ = _keys(page)
    params = {**listing, "limit": 1, "cursor": first}
    reply = await server.xrpc.query(endpoints.LIST_RECORDS, params)
    # Not a comparison with `second` itself, which its owner may have deleted meanwhile.
    keys = _keys(reply) if reply.ok else []
    follows = [key != first and (key < first) == (second < first) for key in keys]
    server.compare("starts after the key", follows == [True], reply)


@scenario("list.empty-cursor", "readonly", endpoints.LIST_RECORDS)
async def empty_cursor(server: ComparedServer) -> None:
    """An empty cursor gives the first page of a listing.

    Clients in languages whose strings cannot be absent send `cursor=` for the first page.
    """
    hosted = await server.hosted()
    collection, _ = hosted.record_path
    listings = {
        endpoints.LIST_RECORDS: ("records", {"repo": hosted.did, "collection": collection}),
        endpoints.LIST_BLOBS: ("cids", {"did": hosted.did}),
        endpoints.LIST_REPOS: ("repos", {}),
    }
    for method, (items, params) in listings.items():
        reply = await server.xrpc.query(method, {**params, "limit": 1, "cursor": ""})
        # Nothing at all is a fault only where the plain request finds something.
        if reply.get(items) or (await server.xrpc.query(method, {**params, "limit": 1})).get(items):
            server.compare(f"{method} gives a page", bool(reply.get(items)), reply)


@scenario("list.unknown-repo", "readonly", endpoints.LIST_RECORDS)
async def unknown_repo(server: ComparedServer) -> None:
    """listRecords refuses a repository that the server does not host.

    An empty list would tell a backup tool that an account which has moved away has no data.
    """
    params = {"repo": "did:plc:" + "a" * 24, "collection": (await server.hosted()).record_path[0]}
    server.compare_outcome(
        "an unknown DID", await server.xrpc.query(endpoints.LIST_RECORDS, params)
    )


@scenario("list-repos.active", "readonly", endpoints.LIST_REPOS)
async def listed_as_active(server: ComparedServer) -> None:
    """listRepos says of each account whether it is active.

    Without it, a crawler has to ask for the status of each repository before it fetches.
    """
    reply = await server.xrpc.query(endpoints.LIST_REPOS, {"limit": 5})
    if not (count := len(reply.need(list, "repos"))):
        raise Skip("listRepos lists no account")
    flags = [reply.get("repos", index, "active") for index in range(count)]
    server.compare("each entry has `active`", None not in flags, reply)


@scenario("repo-status.rev", "readonly", endpoints.GET_REPO_STATUS)
async def status_rev(server: ComparedServer) -> None:
    """getRepoStatus gives an active repository's rev.

    Mirrors compare it with their own to learn, in one call, whether they are behind.
    """
    reply = await server.xrpc.query(endpoints.GET_REPO_STATUS, {"did": (await server.hosted()).did})
    if not reply.need(bool, "active"):
        raise Skip("needs an active account")
    server.compare_fields("getRepoStatus", reply, "rev")


@scenario("server.handle-domains", "readonly", endpoints.DESCRIBE_SERVER)
async def handle_domains(server: ComparedServer) -> None:
    """Each of describeServer's availableUserDomains starts with a dot.

    A signup form that appends the domain to the chosen name needs the dot between them.
    """
    domains, reply = await server.use(_handle_domains)
    server.compare("each starts with a dot", all(each.startswith(".") for each in domains), reply)


@scenario("handle.unresolved-message", "readonly", endpoints.RESOLVE_HANDLE)
async def unresolved_message(server: ComparedServer) -> None:
    """resolveHandle says 'Unable to resolve handle' of a handle that nobody holds.

    Apps look for these words to tell a free or mistyped handle from an outage.
    """
    domains, _ = await server.use(_handle_domains)
    resolve = partial(server.xrpc.query, endpoints.RESOLVE_HANDLE)
    (await resolve({"handle": (await server.hosted()).handle})).require()
    free = f"{fresh_name()}.{domains[0].lstrip('.')}"
    reply = await resolve({"handle": free})
    if reply.ok:
        raise Skip("the server resolves a handle that nobody holds")
    server.compare(
        "the message has those words", "Unable to resolve handle" in reply.summary, reply
    )
