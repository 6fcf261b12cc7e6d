"""What the checks of access spend on somebody's real account."""

from collections import Counter

from atcontract.suite import assemble
from tests.rig import fault
from tests.rig.outcome import broken

AREAS = ("auth", "oauth", "permissions", "lifecycle", "identity", "discovery", "comparison")
POINTS = {"createRecord": 3 + 1, "putRecord": 2 + 1, "deleteRecord": 1}


def area_of(check):
    return getattr(check.body, "steps", check.body).__module__.split(".")[-2]


def test_a_supplied_account_gets_few_writes_and_sign_ins(rig):
    account, spent = rig.new_account(), Counter()

    @fault({}, on=["repo.*Record", "repo.applyWrites", "server.createSession", "/@atproto/*"])
    async def counting(call):
        reply = await call.forward()
        name = call.path.replace("/", ".").rpartition(".")[2]
        cleans_up = name == "applyWrites" and b"#create" not in call.body
        if call.method == "POST" and (reply.ok or name == "createSession") and not cleans_up:
            spent[name] += 1

    report = rig.run(
        counting,
        mode="mutate",
        only=[check.id for check in assemble().checks if area_of(check) in AREAS],
        identifier=account.handle,
        password=account.password,
        admin_password=None,
    )
    assert not [pair for pair in broken(report) if pair[0].startswith("auth.session")]
    # One of them is the run's own.
    assert spent["createSession"] <= 4
    assert (spent["sign-in"], spent["consent"], spent["applyWrites"]) == (1, 1, 0)
    assert sum(spent[name] * points for name, points in POINTS.items()) <= 40
    for id in ("auth.session.login", "auth.session.refresh", "oauth.token.refresh"):
        assert report[id].verdict == "pass"
    assert "--disposable-account" in report["permissions.repo.actions"].reason
    assert "--disposable-account" in report["auth.session.login"]["by-did"].reason
