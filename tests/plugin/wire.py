"""Looks at a server without going through the code under test."""

import json
from urllib.parse import urlencode
from urllib.request import Request, urlopen


def query(server, method, **params):
    with urlopen(f"{server.stack.direct_url}/xrpc/com.atproto.{method}?{urlencode(params)}") as got:
        return json.load(got)


def procedure(server, method, body, token=None):
    headers = {"Content-Type": "application/json"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    url = f"{server.stack.direct_url}/xrpc/com.atproto.{method}"
    with urlopen(Request(url, json.dumps(body).encode(), headers)) as got:
        return json.load(got)


def collections(server, did):
    return sorted(query(server, "repo.describeRepo", repo=did)["collections"])


def hosted(server):
    """The DIDs on the server, but for the one that it starts with."""
    listed = query(server, "sync.listRepos")["repos"]
    return {repo["did"] for repo in listed} - {server.stack.account.did}


def write(server, user, collection, **fields):
    """As the app's own client would."""
    body = {"repo": user.did, "collection": collection, "record": {"$type": collection, **fields}}
    return procedure(server, "repo.createRecord", body, user.access_token.get_secret_value())
