"""Sync answers and events with a part missing, misnamed or made up."""

from tests.rig import Reply, fault
from tests.rig.backstage import export

CONTRACT = "contract.com.atproto.sync"


@fault(
    {f"{CONTRACT}.getLatestCommit": "output", "repo.head.agrees": "latest"},
    on="sync.getLatestCommit",
)
async def latest_commit_cid_misnamed(call):
    answer = (await call.success()).json
    answer["string"] = answer.pop("cid")


@fault(
    {f"{CONTRACT}.{name}": "error.RepoNotFound" for name in ("getRepoStatus", "listBlobs")},
    on=("sync.getRepoStatus", "sync.listBlobs"),
)
async def unknown_account_taken_for_empty(call):
    if (await call.forward()).json.get("error") == "RepoNotFound":
        status = {"did": "", "active": True, "rev": ""}
        return Reply(200, {"cids": []} if call.nsid.endswith("listBlobs") else status)


@fault({"repo.proof.valid": "presence"}, on="sync.getRecord")
async def proof_only_for_twin_records(call):
    await call.success()
    records = (await export(call, call.query["did"])).tree.records
    cid = records.get(f"{call.query['collection']}/{call.query['rkey']}")
    if list(records.values()).count(cid) == 1:
        return Reply(404)


@fault(
    {"firehose.event.fields": "commit"},
    on="sync.subscribeRepos",
)
async def commit_lacks_too_big(call):
    async for frame in call.frames():
        frame.payload.pop("tooBig", None)
        yield frame


@fault({"repo.commit.reported": "listed"}, on="sync.listRepos")
async def new_accounts_are_not_listed(call):
    page = (await call.success()).json
    page["repos"] = [repo for repo in page["repos"] if repo["did"] == call.stack.account.did]


@fault({"repo.blocks.served": "partial"}, on="sync.getBlocks")
async def absent_blocks_left_out(call):
    if not (await call.forward()).ok and len(cids := call.query.getall("cids", [])) > 1:
        call.query["cids"] = cids[0]
        await call.forward()


@fault({"repo.export.valid": "ends"}, on="sync.getRepo")
async def export_never_ends(call):
    reply = await call.success()
    whole, header = reply.body, 1 + reply.body[0]

    async def again_and_again():
        yield whole
        while True:
            yield whole[header:] * 100

    reply.headers.popall("Content-Length", None)
    reply.chunks = again_and_again()
