"""Servers that refuse signups on purpose, or take one twice, are not called broken."""

import pytest

from tests.rig import error, fault
from tests.rig.backstage import fields

POSSIBLE, SIGNUP = "account.signup.possible", "server.createAccount"


def refusing(*answer, on=SIGNUP, when=lambda call: True):
    @fault({}, on=on)
    async def server(call):
        if call.method == "POST" and when(call):
            return error(*answer)

    return server


def of_a_body(call):
    return bool(call.body)


POLICIES = {
    "closed": refusing(400, "InvalidRequest", "Signups are closed"),
    "closed, after the body is read": refusing(400, "InvalidRequest", "Closed", when=of_a_body),
    "no passwords": refusing(400, "InvalidRequest", "Off", on=[SIGNUP, "server.createSession"]),
    "captcha": refusing(400, "InvalidRequest", "Verification is required", when=fields),
    "phone": refusing(400, "InvalidPhoneVerification", "Phone already in use", when=fields),
    "email domain": refusing(400, "InvalidRequest", "This email domain is not allowed"),
    "reserved handle": refusing(400, "HandleNotAvailable", "Reserved handle"),
    "quota": refusing(403, "Forbidden", "Too many signups from this address"),
}


@pytest.mark.parametrize("policy", POLICIES)
def test_a_policy_is_no_finding(rig, policy):
    result = rig.run(POLICIES[policy], mode="mutate", only=POSSIBLE)[POSSIBLE]
    assert (result.verdict, "needs a server that takes signups" in result.reason) == ("skip", True)


def test_a_server_may_count_plus_addresses_as_one(rig):
    def has_a_plus(call):
        return "+" in fields(call).get("email", "")

    server = refusing(400, "InvalidRequest", "Email already taken", when=has_a_plus)
    report = rig.run(server, mode="mutate", only=POSSIBLE)
    assert (report[POSSIBLE].verdict, report.leftovers) == ("pass", [])
    given = rig.run(server, mode="mutate", only=POSSIBLE, email="someone@example.com")
    assert given[POSSIBLE].verdict == "skip"


def test_a_move_that_is_resumed_leaves_no_account(rig):
    @fault({}, on=SIGNUP)
    async def resumes(call):
        form = fields(call)
        if (first := call.state.get(form.get("did"))) and form["password"] == first["password"]:
            login = {"identifier": form["did"], "password": form["password"]}
            return await call.xrpc("server.createSession", login)
        if form.get("did") and (await call.forward()).ok:
            call.state[form["did"]] = form

    check = "migration.inbound.creation"
    report = rig.run(resumes, mode="lifecycle", only=check, admin_password=None)
    assert "start the move again" in report[check]["once"].reason
    assert (report[check].verdict, report.leftovers) == ("pass", [])
