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
