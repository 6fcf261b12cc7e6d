"""Permission sets that are looked up in the wrong place, or misread."""

import re

from atcontract.protocol.jwt import read_jwt
from tests.rig import Reply, error, fault


def proof_key(call):
    proof = read_jwt(call.headers.get("DPoP"))
    return proof and str(proof.header.get("jwk"))


@fault({"permissions.sets.include": "granted"}, on="/oauth/par")
async def only_three_segment_names_resolve(call):
    await call.success()
    if re.search(r"include:([^.\s?]+\.){3}", call.form.get("scope", "")):
        return Reply(400, {"error": "invalid_scope"})


@fault({"permissions.sets.include": "granted"}, on="/oauth/par")
async def sets_grant_nothing(call):
    call.state[proof_key(call)] = "include:" in call.form.get("scope", "")


@sets_grant_nothing.also("repo.createRecord")
async def _(call):
    if call.state.get(proof_key(call)):
        return error(403, "ScopeMissingError")


@fault({"permissions.sets.include": "unresolved-early"}, on="/oauth/par")
async def resolves_sets_only_when_the_user_arrives(call):
    """cirrus@22f09de"""
    if b"invalid_scope" in (reply := await call.forward()).body:
        uri = f"urn:ietf:params:oauth:request_uri:req-{'0' * 32}"
        reply.status, reply.json = 201, {"request_uri": uri, "expires_in": 60}
