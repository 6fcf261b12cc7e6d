"""Looks at a server without going through the code under test."""

import json
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from tests.rig.call import full_nsid


def call(url, method, body=None, *, token=None, **params):
    """The JSON answer, a refusal's too. With a `body`, it is a POST."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    if body is not None:
        body, headers["Content-Type"] = json.dumps(body).encode(), "application/json"
    request = Request(f"{url}/xrpc/{full_nsid(method)}?{urlencode(params)}", body, headers)
    try:
        with urlopen(request) as reply:
            return json.loads(reply.read() or b"null")
    except HTTPError as refusal:
        return json.load(refusal)


def sign_in(url, account):
    login = {"identifier": account.handle, "password": account.password}
    return call(url, "server.createSession", login)["accessJwt"]


def dids_on(url):
    return [repo["did"] for repo in call(url, "sync.listRepos", limit=1000)["repos"]]


def records(url, did, collection):
    found, paging = [], {}
    while True:
        page = call(url, "repo.listRecords", repo=did, collection=collection, limit=100, **paging)
        found += page["records"]
        if not (page["records"] and page.get("cursor")):
            return found
        paging = {"cursor": page["cursor"]}


def holdings(url, account):
    """An account's records, blobs and settings."""
    did, token = account.did, sign_in(url, account)
    collections = call(url, "repo.describeRepo", repo=did)["collections"]
    settings = ("server.getSession", "server.listAppPasswords", "app.bsky.actor.getPreferences")
    return {
        "records": {name: records(url, did, name) for name in collections},
        "blobs": call(url, "sync.listBlobs", did=did)["cids"],
        **{method: call(url, method, token=token) for method in settings},
    }
