"""getRepo with `since`."""

from contextlib import suppress

from atcontract.client.endpoints import GET_REPO
from atcontract.handwritten.checks.repository import repo_check
from atcontract.handwritten.checks.repository.integrity import INTEGRITY, CarVerifier
from atcontract.handwritten.kit.readback import export_of
from atcontract.handwritten.kit.reading import fetch_export
from atcontract.handwritten.kit.writer import Draft, key_in_layer, open_writer
from atcontract.protocol.car import read_car
from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.mst import prove, verify_tree
from atcontract.protocol.repo import Repo
from atcontract.runner.dsl import Context, Needs, Skip, must, should

_ONLY_NEWER = f"lexicon:{GET_REPO}#main"


@repo_check(
    "repo.export.since",
    rationale="A mirror that has missed events catches up by applying a diff to the copy it has.",
    expectations=[
        must("served", "getRepo takes any of the repository's revisions.", cites=_ONLY_NEWER),
        *INTEGRITY,
        must("current", "A diff's root is the latest commit.", cites="REPO-22"),
        must("nodes", "A diff holds every new tree node.", cites="REPO-27"),
        must(
            "created", "A diff holds every created record, even one seen before.", cites="REPO-28"
        ),
        should("updated", "A diff holds the new value of an updated record.", cites="REPO-29"),
        should("moved", "A diff holds a value that moved to another key.", cites="REPO-29"),
        should("superseded", "A diff omits deleted records and replaced values.", cites="REPO-30"),
        should(
            "only-newer",
            "A diff omits the records of the revision it starts at.",
            cites=_ONLY_NEWER,
        ),
    ],
    requires=Needs(accounts=["alice"], kind="disposable", endpoints=[GET_REPO]),
)
async def export_since(ctx: Context) -> None:
    """A diff holds what changed since a revision."""
    writer = await open_writer(ctx)
    plan, account, (collection,) = writer.plan, writer.account, writer.collections
    await writer.prepare(revived := plan("create", "revived"))
    old = {rkey: plan("create", rkey) for rkey in ("edited", "removed", "source")}
    kept = [plan("create", key_in_layer(collection, n % 4, f"kept{n}")) for n in range(8)]
    await writer.prepare(*old.values(), *kept, revived.deletion)
    _, since = await account.head()
    before = None
    with suppress(Skip, ProtocolError):
        before = read_car((await export_of(writer)).body).blocks

    early, late = (plan("create", key_in_layer(collection, 0, f"kept{n}.")) for n in (0, 7))
    draft, edit = plan("update", "edited"), plan("update", "edited")
    moved, brief = writer.copy(old["source"], "target"), plan("create", "brief")
    await writer.prepare(early, draft, brief, plan("delete", "removed"))
    await writer.prepare(revived, edit, moved, plan("delete", "brief"))
    await writer.prepare(late, plan("delete", "source"))
    head, latest = await account.head()
    reply = await fetch_export(ctx.xrpc, account.did, since=since)
    if not ctx.expect_ok("served", reply):
        return
    if reply.truncated:
        ctx.judge("only-newer", False, expected="a small diff", actual="megabytes of blocks")
        return
    ctx.expect_ok("served", await fetch_export(ctx.xrpc, account.did, since=latest), note="latest")
    await ctx.release()

    diff = await (await CarVerifier.of_writes(ctx, writer)).open(reply)
    # The user may have written since.
    if account.created or diff.commit.rev <= latest:
        ctx.expect("current", str(diff.commit.cid), equals=head, on=reply)
    for id, writes in (
        ("created", [early, revived, late]),
        ("updated", [edit]),
        ("moved", [moved]),
    ):
        ctx.expect(id, _keys_held(diff, writes), equals=[w.rkey for w in writes], on=reply)
    # A few surplus blocks are legal. All of them means that `since` is ignored, or off by one.
    only_newer = len(_keys_held(diff, kept)) < len(kept)
    actual = f"all {len(kept)} untouched records of that revision"
    if ctx.judge("only-newer", only_newer, expected="only newer records", actual=actual, on=reply):
        gone = [old["edited"], old["removed"], draft, brief]
        ctx.expect("superseded", _keys_held(diff, gone), equals=[], on=reply)
    with ctx.verifying("nodes", on=reply):
        for write in (early, revived, late, edit, moved):
            prove(diff.blocks, diff.commit.data, write.path)
        if before is not None:
            verify_tree({**before, **diff.blocks}, diff.commit.data)


def _keys_held(diff: Repo, writes: list[Draft]) -> list[str | None]:
    return [write.rkey for write in writes if write.link in diff.blocks]
