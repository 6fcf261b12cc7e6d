"""Ways to differ from the reference in reading a request's headers."""

from tests.rig import error, fault


@fault({"reference.http.json-charset": "alike"}, on="/xrpc/*")
async def json_with_charset_refused(call):
    """Content-Type is compared as a whole string, parameters and all. XRPC spec, RFC 9110"""
    with_parameter = call.headers.get("Content-Type", "").startswith("application/json;")
    if with_parameter and not call.nsid.endswith("uploadBlob"):
        return error(400, "InvalidRequest", "Wrong request encoding")
