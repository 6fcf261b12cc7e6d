"""Serves arroba with one account, from memory. Runs in arroba's own environment."""

import json
import os
import socket
import sys
import threading
import time

LOOPBACK = "127.0.0.1"


def stay_local(event, arguments):
    """The server has nobody to call, so every outgoing connection and lookup is refused."""
    calls_out = event in ("socket.connect", "socket.sendto", "socket.gethostbyname")
    if calls_out or (event == "socket.getaddrinfo" and arguments[0] != LOOPBACK):
        raise PermissionError(f"{event} is not allowed here")


def serve(handle, password, token):
    listener = socket.create_server((LOOPBACK, 0))
    port = listener.getsockname()[1]
    host = f"localhost%3A{port}"
    os.environ.update(PDS_HOST=host, REPO_PASSWORD=password, REPO_TOKEN=token)

    # These read the environment, and register their methods, as they are imported.
    from arroba import did, firehose, server, util, xrpc_identity, xrpc_repo, xrpc_server, xrpc_sync  # noqa: F401
    from arroba.repo import Repo
    from arroba.storage import MemoryStorage
    from flask import Flask
    from lexrpc.flask_server import init_flask
    from werkzeug.serving import make_server

    key, account = util.new_key(), f"did:web:{host}"
    signing = {"id": f"{account}#atproto", "type": "Multikey", "controller": account}
    signing["publicKeyMultibase"] = did.encode_did_key(key.public_key()).removeprefix("did:key:")
    service = {"id": "#atproto_pds", "type": "AtprotoPersonalDataServer"}
    document = {
        "@context": ["https://www.w3.org/ns/did/v1", "https://w3id.org/security/multikey/v1"],
        "id": account,
        "alsoKnownAs": [f"at://{handle}"],
        "verificationMethod": [signing],
        "service": [service | {"serviceEndpoint": f"http://localhost:{port}"}],
    }

    def resolve(asked, **_):
        if asked != account:
            raise ValueError(f"{asked} is not known here")
        return document

    did.resolve = resolve
    did.resolve_handle = lambda asked, **_: account if asked.lower() == handle else None

    def committed(data=None, lost_seq=None):
        # Otherwise the stream waits two minutes for the number that a refused write took.
        if lost_seq:
            firehose.mark_seq_lost(lost_seq)
        firehose.send_events()

    server.storage = MemoryStorage()
    server.repo = Repo.create(
        server.storage,
        account,
        handle=handle,
        signing_key=key,
        rotation_key=util.new_key(),
        callback=committed,
    )

    def nudge():
        # Its collector misses a write that lands while it is busy, until the next one wakes it.
        while True:
            time.sleep(0.1)
            firehose.send_events()

    firehose.start()
    threading.Thread(target=nudge, daemon=True).start()
    app = Flask(__name__)
    app.get("/.well-known/did.json")(lambda: document)
    init_flask(server.server, app)
    web = make_server(LOOPBACK, port, app, threaded=True, fd=listener.fileno())
    threading.Thread(target=web.serve_forever, daemon=True).start()
    return {"port": port, "did": account}


if __name__ == "__main__":
    sys.addaudithook(stay_local)
    try:
        print(json.dumps(serve(**json.loads(sys.stdin.readline()))), flush=True)
        sys.stdin.read()
    except Exception:
        sys.excepthook(*sys.exc_info())
    os._exit(0)  # the firehose's thread never ends
