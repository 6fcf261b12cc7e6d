"""Looks at a server without going through the code under test."""

import json
from functools import partial
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from tests.rig.call import full_nsid


class Answer(NamedTuple):
    status: int
    media_type: str
    body: bytes

    @property
    def json(self):
        return json.loads(self.body or b"null")


def send(url, method, body=None, content_type="application/json", *, token=None, **params):
    """A refusal is an answer too. With a `body`, which is bytes or JSON data, it is a POST."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    if body is not None:
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers["Content-Type"] = content_type
    request = Request(f"{url}/xrpc/{full_nsid(method)}?{urlencode(params)}", body, headers)
    try:
        reply = urlopen(request, timeout=60)
    except HTTPError as refusal:
        reply = refusal
    with reply:
        return Answer(reply.status, reply.headers.get_content_type(), reply.read())


def call(url, method, body=None, **params):
    """The JSON answer, a refusal's too."""
    return send(url, method, body, **params).json


class SignedIn:
    """Sends as one account."""

    def __init__(self, url, account):
        self.did = account.did
        self.send = partial(send, url, token=sign_in(url, account))


def sign_in(url, account):
    login = {"identifier": account.handle, "password": account.password}
    return call(url, "server.createSession", login)["accessJwt"]


def dids_on(url):
    return [repo["did"] for repo in call(url, "sync.listRepos", limit=1000)["repos"]]


def collections(url, did):
    return sorted(call(url, "repo.describeRepo", repo=did)["collections"])


def app_password(url, account):
    form = {"name": "app"}
    return call(url, "server.createAppPassword", form, token=sign_in(url, account))["password"]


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
    settings = ("server.getSession", "server.listAppPasswords", "app.bsky.actor.getPreferences")
    return {
        "records": {name: records(url, did, name) for name in collections(url, did)},
        "blobs": call(url, "sync.listBlobs", did=did)["cids"],
        **{method: call(url, method, token=token) for method in settings},
    }
