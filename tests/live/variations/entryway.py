"""An authorization server on another origin, and access tokens that are not JWTs.

Both change what a DPoP proof has to say, so the proxy signs each valid proof anew, with a key of
its own for each of the client's. A proof that does not verify passes as it is, and is refused.
"""

import secrets

from joserfc import jws
from joserfc.errors import JoseError
from joserfc.jwk import ECKey

from atcontract.client.oauth.jose import Jwt, Key, s256
from atcontract.protocol.jwt import read_jwt
from tests.live.variations.play import variation
from tests.rig import error

PLACES = ["/xrpc/*", "/oauth/par", "/oauth/token", "/oauth/revoke"]


def pds_origin(stack):
    """The proxy under its other name. The reference's own name is the authorization server's."""
    return stack.url.replace("localhost", "127.0.0.1")


def _key_for(call, thumbprint):
    if ("key", thumbprint) not in call.state:
        call.state["key", thumbprint] = Key()
    return call.state["key", thumbprint]


def _sign_anew(call, **swaps):
    """Each of `swaps` maps values of one claim to others."""
    if b"dpop_jkt=" in call.body:
        call.form["dpop_jkt"] = _key_for(call, call.form["dpop_jkt"]).thumbprint
    for proof in call.headers.popall("DPoP", []):
        jwt = read_jwt(proof)
        try:
            theirs = ECKey.import_key(jwt.header["jwk"])
            if not theirs.is_private:
                jws.deserialize_compact(proof, theirs, ["ES256"])
                key = _key_for(call, theirs.thumbprint())
                claims = {n: swaps.get(n, {}).get(v, v) for n, v in jwt.claims.items()}
                proof = Jwt(jwt.header | {"jwk": key.public}, claims, key).encode()
        except (JoseError, ValueError):
            pass
        call.headers.add("DPoP", proof)


@variation([*PLACES, "/oauth/*", "/.well-known/oauth-*"])
async def authorization_server_elsewhere(call, onward):
    pds, real = pds_origin(call.stack), call.stack.url
    at_pds = f"http://{call.headers['Host']}" == pds
    is_resource = call.nsid or call.path.endswith("protected-resource")
    if at_pds != bool(is_resource):
        return error(404, "NotFound")
    swapped = {pds + call.path: real + call.path, real + call.path: pds + call.path}
    _sign_anew(call, htu=swapped if at_pds else {})
    reply = await onward()
    if reply.ok and call.path.endswith("protected-resource"):
        reply.json["resource"] = pds
    if reply.ok and call.path.endswith("authorization-server"):
        reply.json["protected_resources"] = [pds]
    return reply


@variation(PLACES)
async def opaque_access_tokens(call, onward):
    scheme, _, token = call.headers.get("Authorization", "").partition(" ")
    real = call.state.get(("access", token), token)
    if real != token:
        call.headers["Authorization"] = f"{scheme} {real}"
    if call.path == "/oauth/revoke":
        call.form["token"] = call.state.get(("access", call.form["token"]), call.form["token"])
    _sign_anew(call, ath={s256(token): s256(real)})
    reply = await onward()
    if reply.status == 200 and call.path == "/oauth/token" and reply.json:
        opaque = secrets.token_urlsafe()
        call.state["access", opaque] = reply.json["access_token"]
        reply.json["access_token"] = opaque
    return reply


@variation([*PLACES, "/.well-known/oauth-*"])
async def proofs_for_the_plain_address(call, onward):
    """A development server that calls itself https://pds.test, and sees http:// in requests."""
    _sign_anew(call, htu={f"http://pds.test{call.path}": call.stack.url + call.path})
    reply = await onward()
    if reply.ok and call.path.endswith("describeServer"):
        reply.json["did"] = "did:web:pds.test"
    if reply.ok and call.path.endswith("protected-resource"):
        reply.json["resource"] = "https://pds.test"
    if reply.ok and call.path.endswith("authorization-server"):
        reply.json["token_endpoint"] = "https://pds.test/oauth/token"
    return reply
