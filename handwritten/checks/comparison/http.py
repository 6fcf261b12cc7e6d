"""Requests as clients really send them, and the headers and errors that come back."""

import re
from functools import partial

from atcontract.client.endpoints import GET_PROOF, GET_RECORD, GET_SESSION, LIST_RECORDS, PUT_RECORD
from atcontract.runner.dsl import Exchange, Skip

from .scenario import scenario
from .servers import ComparedServer, SharedSteps


async def record_params(server: ComparedServer) -> dict[str, str]:
    hosted = await server.hosted()
    collection, rkey = hosted.record_path
    return {"repo": hosted.did, "collection": collection, "rkey": rkey}


@SharedSteps
async def _invalid_query(server: ComparedServer) -> Exchange:
    params = await record_params(server)
    (await server.xrpc.query(GET_RECORD, params)).require()
    reply = await server.xrpc.query(GET_RECORD, {**params, "collection": None}, audited=False)
    if reply.ok:
        raise Skip("the server accepts a query that lacks a required parameter")
    return reply


@scenario("error.invalid-request", "readonly", GET_RECORD)
async def invalid_request(server: ComparedServer) -> None:
    """A query that lacks a required parameter gets the error InvalidRequest.

    Client libraries map this name to their error for a request that is not worth retrying.
    """
    reply = await server.use(_invalid_query)
    server.compare("error", reply.error or "none", reply)


@scenario("error.message", "readonly", GET_RECORD)
async def error_message(server: ComparedServer) -> None:
    """The refusal of an invalid request has a message.

    Apps show the message to the person, and it is all that a developer has to go on.
    """
    reply = await server.use(_invalid_query)
    server.compare("has a message", bool(reply.get("message")), reply)


@scenario("http.preflight-cached", "readonly")
async def preflight_cached(server: ComparedServer) -> None:
    """A CORS preflight has an Access-Control-Max-Age.

    Without it, a browser repeats the preflight after five seconds, which doubles the wait.
    """
    headers = {
        "Origin": "https://app.example.com",
        "Access-Control-Request-Method": "GET",
        "Access-Control-Request-Headers": "authorization",
    }
    reply = await server.xrpc.fetch("OPTIONS", f"/xrpc/{GET_SESSION}", headers=headers)
    if not reply.ok or "Access-Control-Allow-Origin" not in reply.headers:
        raise Skip("needs a server that answers CORS preflights")
    lifetime = reply.headers.get("Access-Control-Max-Age", "")
    server.compare("may be cached", bool(re.fullmatch(r"0*[1-9][0-9]*", lifetime)), reply)


@scenario("http.reads-not-cached", "readonly", GET_RECORD)
async def reads_not_cached(server: ComparedServer) -> None:
    """A getRecord answer is not marked as fresh for any time.

    Apps read a record back after editing it, and a browser's cache would give the old one.
    """
    reply = (await server.xrpc.query(GET_RECORD, await record_params(server))).require()
    directives = ",".join(reply.headers.getall("Cache-Control", [])).lower()
    fresh = re.search(r'max-age="?0*[1-9]', directives) and not re.search(
        "no-cache|no-store", directives
    )
    server.compare("may be reused without asking", bool(fresh), reply)


@scenario("http.public-read-with-token", "readonly", LIST_RECORDS)
async def public_read_with_token(server: ComparedServer) -> None:
    """listRecords ignores an Authorization header that is not valid.

    Clients send their token with every call, even when it is stale or for another server.
    """
    params = {**await record_params(server), "rkey": None, "limit": 1}
    reply = await server.xrpc.bearer("not-a-token").query(LIST_RECORDS, params)
    plain = partial(server.xrpc.query, LIST_RECORDS, params)
    await server.compare_tolerance("with an invalid token", reply, plain)


@scenario("http.query-content-type", "readonly", GET_RECORD)
async def query_content_type(server: ComparedServer) -> None:
    """A query may carry a JSON Content-Type, though it has no body.

    Hand-made clients set one Content-Type for all their calls, queries included.
    """
    ask = partial(server.xrpc.query, GET_RECORD, await record_params(server))
    reply = await ask(headers={"Content-Type": "application/json"})
    await server.compare_tolerance("with a Content-Type", reply, ask)


@scenario("http.accept-ignored", "readonly", GET_PROOF)
async def accept_ignored(server: ComparedServer) -> None:
    """sync.getRecord answers even if the Accept header names only JSON.

    Clients that ask for JSON on every call still have to get CAR files.
    """
    params = await record_params(server)
    params["did"] = params.pop("repo")
    ask = partial(server.xrpc.query, GET_PROOF, params)
    await server.compare_tolerance(
        "asking for JSON", await ask(headers={"Accept": "application/json"}), ask
    )


@scenario("http.json-charset", "mutate", PUT_RECORD)
async def json_charset(server: ComparedServer) -> None:
    """A procedure takes a body of type application/json; charset=utf-8.

    The HTTP libraries of Java, .NET and Dart add a charset to a JSON body's type.
    """
    alice, collection = await server.account(), server.collection()
    body = {"repo": alice.did, "collection": collection, "rkey": "self"}
    put = partial(alice.xrpc.procedure, PUT_RECORD, {**body, "record": {"$type": collection}})
    reply = await put(headers={"Content-Type": "application/json; charset=utf-8"})
    await server.compare_tolerance("with a charset", reply, put)
