"""Answers that are unusual but legal raise no alarm, and garbage causes no error."""

from random import Random

from atcontract.protocol.car import write_car
from tests.live.repository.test_repository_servers import REFERENCE_FAULTS, findings
from tests.rig import error, fault

JUNK = [None, True, 7, "", "a/b", [], [None], [[]], {}, {"uri": 7}, [{"uri": "at://a/b/c"}]]


@fault({}, on="repo.listRecords")
async def unusual(call):
    """Ascending, short pages, with opaque cursors."""
    call.query["reverse"] = "false" if call.query.get("reverse") == "true" else "true"
    call.query["limit"] = str(min(int(call.query.get("limit", 50)), 30))
    if "cursor" in call.query:
        call.query["cursor"] = call.query["cursor"].removeprefix("after +&/")
    page = (await call.success()).json
    if len(page["records"]) < int(call.query["limit"]):
        page.pop("cursor", None)
    else:
        page["cursor"] = f"after +&/{page['cursor']}"


@unusual.also("repo.getRecord")
async def _(call):
    del (await call.success()).json["cid"]


@unusual.also("sync.getRepoStatus")
async def _(call):
    del (await call.success()).json["rev"]


@unusual.also(["sync.getRepo", "sync.getRecord", "sync.getBlocks"])
async def _(call):
    reply = await call.success()
    reply.car.add({"surplus": True})
    blocks = list(reply.car.blocks.items())
    reply.body = write_car(reply.car.roots, blocks[::-1] + blocks[:1])


def test_legal_variations_add_no_finding(rig):
    assert findings(rig.run(unusual, only=["repo."], mode="mutate")) == REFERENCE_FAULTS


@fault({}, on=["repo.*eRecord", "repo.putRecord", "repo.applyWrites"])
async def names_no_commit(call):
    (await call.success()).json.pop("commit", None)


@names_no_commit.also("sync.getLatestCommit")
async def _(call):
    return error(501, "MethodNotImplemented")


def test_a_missing_getlatestcommit_hides_only_what_needs_it(rig):
    only = [
        "repo.swap.",
        "repo.export.",
        "repo.commit.",
        "repo.read.",
        "blob.list",
        "firehose.write.",
    ]
    report = rig.run(names_no_commit, only=only, mode="mutate")
    assert [r.id for r in report.results if r.verdict == "skip"] == ["repo.read.harmless"]


def test_garbage_is_never_the_checker_s_own_failure(rig):
    random = Random(0)

    def spoiled(value):
        if not value or not isinstance(value, dict | list) or random.random() < 0.2:
            return random.choice(JUNK)
        key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = spoiled(value[key])
        return value

    @fault({}, on=["repo.*", "sync.get*", "sync.listRepos"])
    async def garbage(call):
        reply = await call.success()
        if random.random() < 0.25:
            if reply.json is None:
                reply.body = reply.body[: random.randrange(len(reply.body))]
            else:
                reply.json = spoiled(reply.json)

    report = rig.run(garbage, only=["repo."], mode="mutate")
    assert [(r.id, r.reason) for r in report.results if r.verdict == "error"] == []
