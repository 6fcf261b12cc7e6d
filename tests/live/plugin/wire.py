"""The plain calls of `tests.rig.wire`, aimed past the proxy of a running server."""

from tests.rig import wire


def call(server, method, body=None, **params):
    answer = wire.send(server.stack.direct_url, method, body, **params)
    assert answer.status == 200, answer
    return answer.json


def collections(server, did):
    return wire.collections(server.stack.direct_url, did)


def hosted(server):
    """The DIDs on the server, but for the one that it starts with."""
    return set(wire.dids_on(server.stack.direct_url)) - {server.stack.account.did}


def write(server, user, collection, **fields):
    """As the app's own client would."""
    body = {"repo": user.did, "collection": collection, "record": {"$type": collection, **fields}}
    return call(server, "repo.createRecord", body, token=user.access_token.get_secret_value())
