"""The types that blobs are given, and the headers that they are served with."""

import secrets

from atcontract.client.endpoints import GET_BLOB, UPLOAD_BLOB
from atcontract.client.forms import OPAQUE
from atcontract.handwritten.kit.media import png

from .scenario import scenario
from .servers import ComparedServer


@scenario("blob.not-sniffed", "readonly", GET_BLOB)
async def not_sniffed(server: ComparedServer) -> None:
    """getBlob sends X-Content-Type-Options: nosniff.

    It keeps a browser from running an upload as a script on the server's own origin.
    """
    hosted = await server.hosted(with_blob=True)
    params = {"did": hosted.did, "cid": hosted.blob}
    reply = await server.xrpc.query(GET_BLOB, params, max_body=1024, truncate=True)
    header = reply.require().headers.get("X-Content-Type-Options", "")
    server.compare("has the header", "nosniff" in header.lower(), reply)


@scenario("blob.type-detected", "mutate", UPLOAD_BLOB)
async def type_detected(server: ComparedServer) -> None:
    """A PNG uploaded as application/octet-stream gets the type image/png.

    Scripts upload images without naming the type, and a post takes only image/* blobs.
    """
    reply = await (await server.account("login")).upload(png(secrets.token_hex()).data, OPAQUE)
    server.compare("mimeType", reply.need(str, "blob", "mimeType"), reply)


@scenario("blob.type-parameters", "mutate", UPLOAD_BLOB)
async def type_parameters(server: ComparedServer) -> None:
    """An upload's mimeType leaves out the parameters of its Content-Type.

    HTTP libraries add a charset, and a lexicon's `accept` list matches only the bare type.
    """
    text = f"A note, {secrets.token_hex()}\n".encode()
    reply = await (await server.account("login")).upload(text, "text/plain; charset=utf-8")
    server.compare("parameters are kept", ";" in reply.need(str, "blob", "mimeType"), reply)
