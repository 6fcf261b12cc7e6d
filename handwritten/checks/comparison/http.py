"""Requests as clients really send them, and the headers and errors that come back."""

import re
from functools import partial

from atcontract.client.endpoints import GET_PROOF, GET_RECORD, GET_SESSION, LIST_RECORDS, PUT_RECORD
from atcontract.handwritten.checks.comparison.scenario import scenario
from atcontract.handwritten.checks.comparison.side import Side, Story
from atcontract.runner.dsl import Exchange, Skip


async def record_params(side: Side) -> dict[str, str]:
    hosted = await side.hosted()
    collection, rkey = hosted.record_path
    return {"repo": hosted.did, "collection": collection, "rkey": rkey}


@Story
async def _invalid_query(side: Side) -> Exchange:
    params = await record_params(side)
    (await side.xrpc.query(GET_RECORD, params)).require()
    reply = await side.xrpc.query(GET_RECORD, {**params, "collection": None}, audited=False)
    if reply.status != 400 or reply.error is None:
        raise Skip(f"needs a missing parameter to get a 400 with an error, not {reply.outcome}")
    return reply


@scenario(
    "error.invalid-request",
    "readonly",
    why="Client libraries map this name to their error for a request that is not worth retrying.",
    endpoints=[GET_RECORD],
)
async def invalid_request(side: Side) -> None:
    """A query that lacks a required parameter gets the error InvalidRequest."""
    reply = await side.use(_invalid_query)
    side.see("error", reply.error or "", reply)


@scenario(
    "error.message",
    "readonly",
    why="Apps show the message to the person, and it is all that a developer has to go on.",
    endpoints=[GET_RECORD],
)
async def error_message(side: Side) -> None:
    """The refusal of an invalid request has a message."""
    reply = await side.use(_invalid_query)
    side.see("has a message", bool(reply.get("message")), reply)


@scenario(
    "http.preflight-cached",
    "readonly",
    why="Without it, a browser repeats the preflight after five seconds, which doubles the wait.",
)
async def preflight_cached(side: Side) -> None:
    """A CORS preflight has an Access-Control-Max-Age."""
    headers = {
        "Origin": "https://app.example.com",
        "Access-Control-Request-Method": "GET",
        "Access-Control-Request-Headers": "authorization",
    }
    reply = await side.xrpc.fetch("OPTIONS", f"/xrpc/{GET_SESSION}", headers=headers)
    if not reply.ok or "Access-Control-Allow-Origin" not in reply.headers:
        raise Skip("needs a server that answers CORS preflights")
    lifetime = reply.headers.get("Access-Control-Max-Age", "")
    side.see("may be cached", bool(re.fullmatch(r"0*[1-9][0-9]*", lifetime)), reply)


@scenario(
    "http.reads-not-cached",
    "readonly",
    why="Apps read a record back after editing it, and a browser's cache would give the old one.",
    endpoints=[GET_RECORD],
)
async def reads_not_cached(side: Side) -> None:
    """A getRecord answer is not marked as fresh for any time."""
    reply = (await side.xrpc.query(GET_RECORD, await record_params(side))).require()
    directives = ",".join(reply.headers.getall("Cache-Control", [])).lower()
    fresh = re.search(r'max-age="?0*[1-9]', directives) and not re.search(
        "no-cache|no-store", directives
    )
    side.see("may be reused without asking", bool(fresh), reply)


@scenario(
    "http.public-read-with-token",
    "readonly",
    why="Clients send their token with every call, even when it is stale or for another server.",
    endpoints=[LIST_RECORDS],
)
async def public_read_with_token(side: Side) -> None:
    """listRecords ignores an Authorization header that is not valid."""
    params = {**await record_params(side), "rkey": None, "limit": 1}
    reply = await side.xrpc.bearer("not-a-token").query(LIST_RECORDS, params)
    plain = partial(side.xrpc.query, LIST_RECORDS, params)
    await side.see_tolerance("with an invalid token", reply, plain)


@scenario(
    "http.query-content-type",
    "readonly",
    why="Hand-made clients set one Content-Type for all their calls, queries included.",
    endpoints=[GET_RECORD],
)
async def query_content_type(side: Side) -> None:
    """A query may carry a JSON Content-Type, though it has no body."""
    ask = partial(side.xrpc.query, GET_RECORD, await record_params(side))
    reply = await ask(headers={"Content-Type": "application/json"})
    await side.see_tolerance("with a Content-Type", reply, ask)


@scenario(
    "http.accept-ignored",
    "readonly",
    why="Clients that ask for JSON on every call still have to get CAR files.",
    endpoints=[GET_PROOF],
)
async def accept_ignored(side: Side) -> None:
    """sync.getRecord answers even if the Accept header names only JSON."""
    params = await record_params(side)
    params["did"] = params.pop("repo")
    ask = partial(side.xrpc.query, GET_PROOF, params)
    await side.see_tolerance(
        "asking for JSON", await ask(headers={"Accept": "application/json"}), ask
    )


@scenario(
    "http.json-charset",
    "mutate",
    why="The HTTP libraries of Java, .NET and Dart add a charset to a JSON body's type.",
    endpoints=[PUT_RECORD],
)
async def json_charset(side: Side) -> None:
    """A procedure takes a body of type application/json; charset=utf-8."""
    alice, collection = await side.account(), side.collection()
    body = {"repo": alice.did, "collection": collection, "rkey": "self"}
    put = partial(alice.xrpc.procedure, PUT_RECORD, {**body, "record": {"$type": collection}})
    reply = await put(headers={"Content-Type": "application/json; charset=utf-8"})
    await side.see_tolerance("with a charset", reply, put)
