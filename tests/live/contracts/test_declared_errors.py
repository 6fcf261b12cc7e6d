"""Declared errors of endpoints that the reference does not serve."""

import pytest

from tests.rig import Reply, error, fault


@pytest.mark.parametrize("name", ["DidNotFound", "InvalidRequest"])
@pytest.mark.parametrize("endpoint", ["identity.resolveDid", "identity.resolveIdentity"])
def test_a_did_that_does_not_exist(rig, endpoint, name):
    account = rig.stack.account

    @fault({}, on=endpoint)
    async def resolves(call):
        if [*call.query.values()] != [account.did]:
            return error(400, name)
        return Reply(200, {"did": account.did, "handle": account.handle, "didDoc": {}})

    contract = f"contract.com.atproto.{endpoint}"
    report = rig.run(resolves, only=contract)
    assert report[contract]["error.DidNotFound"].held is (name == "DidNotFound")
