"""The chain of commits, and every place that reports the latest one."""

import asyncio
from dataclasses import dataclass
from typing import Any

from atcontract.client.endpoints import (
    APPLY_WRITES,
    CREATE_RECORD,
    DESCRIBE_REPO,
    GET_LATEST_COMMIT,
    GET_PROOF,
    GET_REPO_STATUS,
    LIST_RECORDS,
    LIST_REPOS,
)
from atcontract.client.listing import cursor_of
from atcontract.client.xrpc import Xrpc
from atcontract.handwritten.checks.repository import repo_check
from atcontract.handwritten.checks.repository.integrity import INTEGRITY, CarVerifier
from atcontract.handwritten.kit.fixtures import hosted, some_path
from atcontract.handwritten.kit.live import Span, read_live
from atcontract.handwritten.kit.reading import (
    fetch_export,
    fetch_proof,
    field_of,
    get_record,
    items_of,
)
from atcontract.handwritten.kit.writer import Method, Writer, open_writer
from atcontract.protocol.car import read_car
from atcontract.protocol.commit import Commit, read_commit
from atcontract.protocol.syntax import is_tid
from atcontract.runner.dsl import Context, Exchange, Needs, Skip, divergence, fixture, must, should

_REPOS_LISTED = 200
_FEW_METHODS = [Method.CREATE, Method.PUT_OVER, Method.DELETE]
# Tries at reading the head twice between two writes of a busy owner.
_PAIRS = 20
_HEADS = [
    must("latest", "getLatestCommit names the signed commit and its rev.", cites="SYNC-05"),
    must("listed", "listRepos gives the account with its latest commit and rev.", cites="SYNC-05"),
    should(
        "status",
        "getRepoStatus calls the account active, and any rev it gives is the latest.",
        cites="ACCT-01",
    ),
]
# The answers of getLatestCommit, listRepos and getRepoStatus.
_Heads = tuple[Exchange, Exchange, Exchange]


async def _read_heads(xrpc: Xrpc, did: str) -> _Heads:
    latest, repos, status = await asyncio.gather(
        xrpc.query(GET_LATEST_COMMIT, {"did": did}),
        xrpc.query(LIST_REPOS, {"limit": _REPOS_LISTED}),
        xrpc.query(GET_REPO_STATUS, {"did": did}),
    )
    # Some servers give a cursor on the last page too, so only the next shows that the list ends.
    short = len(items_of(repos.get("repos"), dict)) < _REPOS_LISTED
    if short and not _entries(repos, did) and (cursor := cursor_of(repos)):
        repos = await xrpc.query(LIST_REPOS, {"limit": _REPOS_LISTED, "cursor": cursor})
    return latest, repos, status


def _entries(repos: Exchange, did: str) -> list[dict[str, Any]]:
    return [entry for entry in items_of(repos.get("repos"), dict) if entry.get("did") == did]


def _expect_heads(
    ctx: Context,
    did: str,
    heads: _Heads,
    commit: Commit | None,
    note: str,
    span: Span | None = None,
) -> None:
    """Against the signed commit, or where that cannot be had, against getLatestCommit.

    If the owner wrote during `span`, each answer need only name one of its commits.
    """

    def due(cid: object, rev: object) -> list[object]:
        return [cid, rev] if span and span.moved and span.admits(cid, rev) else head

    latest, repos, status = heads
    named = [latest.get("cid"), latest.get("rev")]
    head = [str(commit.cid), commit.rev] if commit else named
    if ctx.expect_ok("latest", latest, note=note):
        ctx.expect("latest", named[1], satisfies=(is_tid, "a TID"), on=latest, note=note)
        ctx.expect("latest", named, equals=due(*named), on=latest, note=note)
    elif not commit:
        return
    if ctx.expect_ok("status", status, note=note):
        rev = status.get("rev") or head[1]
        found, wanted = (
            [status.get("did"), status.get("active"), rev],
            [did, True, due(None, rev)[1]],
        )
        ctx.expect("status", found, equals=wanted, on=status, note=note)
    with ctx.attempt("listed"):
        repos.need(list, "repos")
        entries = _entries(repos, did)
        if not entries and repos.get("cursor"):
            raise Skip("the account is not among the first that listRepos gives")
        listed = [[e.get("head"), e.get("rev"), e.get("active") is not False] for e in entries]
        wanted = due(*listed[0][:2]) if listed else head
        ctx.expect("listed", listed, equals=[[*wanted, True]], on=repos, note=note)


def _commit_in(ctx: Context, proof: Exchange) -> Commit | None:
    with ctx.attempt():
        return read_commit(read_car(proof.require().body))
    return None


def _audit_rev_header(ctx: Context, exchange: Exchange) -> None:
    if (rev := exchange.headers.get("Atproto-Repo-Rev")) is not None:
        ctx.expect("rev-header", rev, satisfies=(is_tid, "a TID"), on=exchange)


@repo_check(
    "repo.head.agrees",
    rationale="A relay compares these with its own copy to learn whether it has fallen behind.",
    expectations=[
        *_HEADS,
        should("rev-header", "An Atproto-Repo-Rev header is one TID.", cites="SYN-08"),
    ],
    audit=_audit_rev_header,
)
async def head_agrees(ctx: Context) -> None:
    """Every endpoint that reports a hosted repository's head reports the same one."""
    account = await ctx.use(hosted)
    did, path = account.did, some_path(account)

    async def read() -> tuple[_Heads, Exchange]:
        return await asyncio.gather(_read_heads(ctx.xrpc, did), fetch_proof(ctx.xrpc, did, path))

    (heads, proof), span = await read_live(ctx, did, read)
    commit = _commit_in(ctx, proof)
    _expect_heads(ctx, did, heads, commit, "a hosted account", span)
    if not (span.moved and commit):
        return
    held, actual = span.admits(str(commit.cid), commit.rev), f"{commit.cid} at rev {commit.rev}"
    ctx.judge("latest", held, expected=str(span), actual=actual, on=proof)
    # A CID can be compared only between two answers that name the same rev.
    waiting = {"latest", "listed"} if _entries(heads[1], did) else {"latest"}
    for _ in range(_PAIRS):
        heads, proof = await read()
        latest, repos = heads[:2]
        named = [("latest", latest.get("cid"), latest.get("rev"), latest)]
        named += [("listed", e.get("head"), e.get("rev"), repos) for e in _entries(repos, did)]
        commit = _commit_in(ctx, proof)
        for id, cid, rev, reply in named:
            if commit and commit.rev == rev:
                ctx.expect(id, cid, equals=str(commit.cid), on=reply)
                waiting.discard(id)
        if not waiting:
            break


@dataclass(frozen=True)
class _Step:
    """One write, and what was read straight after it."""

    way: str
    answer: Exchange
    # Fetched for the sake of its commit.
    proof: Exchange
    heads: _Heads | None


@fixture(Needs(accounts=["alice"], endpoints=[CREATE_RECORD]))
async def history(ctx: Context) -> tuple[Writer, list[_Step]]:
    """Commits made one after another, in every way that there is."""
    writer, steps, surveyed = await open_writer(ctx), [], set()
    await writer.prepare(anchor := writer.plan("create", "anchor"))
    for method in Method if writer.account.disposable else _FEW_METHODS:
        # Updates and deletes go to what createRecord made, or for a batch, what a batch made.
        maker = Method.BATCH_CREATE if method.nsid == APPLY_WRITES else Method.CREATE
        draft = writer.plan(method.action, (method if method.action == "create" else maker).name)
        if (answer := await writer.send(method.nsid, draft)).ok:
            proof = await fetch_proof(ctx.xrpc, writer.did, anchor.path)
            heads = None if method.nsid in surveyed else await _read_heads(ctx.xrpc, writer.did)
            surveyed.add(method.nsid)
            steps.append(_Step(str(method), answer, proof, heads))
    return writer, steps


@repo_check(
    "repo.commit.rev-monotonic",
    mode="mutate",
    rationale="Relays drop a commit whose rev is not above the last one they saw.",
    expectations=[
        must("syntax", "Each commit's rev is a TID.", cites=["REPO-05", "SYN-08"], kind="bad TID"),
        must("rises", "Each commit's rev sorts after the one before.", cites="SYNC-01"),
    ],
)
async def rev_monotonic(ctx: Context) -> None:
    """Revisions only ever rise."""
    _, steps = await ctx.use(history)
    answered = [(step.way, step.answer.get("commit", "rev"), step.answer) for step in steps]
    signed = [(s.way, c.rev, s.proof) for s in steps if (c := _commit_in(ctx, s.proof))]
    for revs in (answered, signed):
        previous = None
        for way, rev, reply in revs:
            if rev is not None:
                ctx.expect("syntax", rev, satisfies=(is_tid, "a TID"), on=reply, note=way)
                if previous is not None:
                    ctx.expect("rises", rev, above=previous, on=reply, note=way)
                previous = rev


@repo_check(
    "repo.commit.signed",
    mode="mutate",
    rationale="Relays drop high-S signatures, so a careless signer loses half its writes.",
    expectations=INTEGRITY,
    requires=Needs(endpoints=[GET_PROOF]),
)
async def commit_signed(ctx: Context) -> None:
    """Every write method makes well-formed, properly signed commits."""
    writer, steps = await ctx.use(history)
    verifier = await CarVerifier.of_writes(ctx, writer)
    await ctx.gather(*(verifier.open(step.proof) for step in steps if step.proof.ok))


def _overtaken(step: _Step, commit: Commit | None) -> bool:
    """Whether a read after the write saw a later rev than the write's own."""
    own = step.answer.get("commit", "rev") or (commit and commit.rev)
    seen = [commit and commit.rev, *(reply.get("rev") for reply in step.heads or ())]
    return any(str(rev) > str(own) for rev in seen if rev)


@repo_check(
    "repo.commit.reported",
    mode="mutate",
    rationale="A head that one write method fails to update leaves relays with old data.",
    expectations=[
        must(
            "answered",
            "A write's answer names the commit that it made.",
            cites="lexicon:com.atproto.repo.defs#commitMeta",
        ),
        divergence("has-commit", "A write's answer has `commit`.", cites="reference:commit-meta"),
        *_HEADS,
    ],
)
async def commit_reported(ctx: Context) -> None:
    """After a write by any method, everything names the new commit."""
    writer, steps = await ctx.use(history)
    commits = [_commit_in(ctx, step.proof) for step in steps]
    overtaken = [_overtaken(*pair) for pair in zip(steps, commits, strict=True)]
    # The user may write between two of our requests, but hardly after every use of one method.
    undisturbed = {step.way for step, late in zip(steps, overtaken, strict=True) if not late}
    for step, commit, late in zip(steps, commits, overtaken, strict=True):
        meta = step.answer.get("commit")
        named = [field_of(meta, "cid"), field_of(meta, "rev")]
        ctx.expect("has-commit", meta, differs_from=None, on=step.answer, note=step.way)
        if late and not writer.account.created and step.way in undisturbed:
            continue
        if commit and meta is not None:
            head = [str(commit.cid), commit.rev]
            ctx.expect("answered", named, equals=head, on=step.answer, note=step.way)
        if step.heads:
            _expect_heads(ctx, writer.did, step.heads, commit, f"after {step.way}")


@repo_check(
    "repo.read.harmless",
    rationale="Crawlers repeat queries freely, and each stray commit goes to every relay.",
    expectations=[should("no-commit", "Queries leave the head where it was.", cites="XRPC-03")],
    # On the user's own account, a new head could be the user's doing.
    requires=Needs(accounts=["alice"], kind="disposable", endpoints=[GET_LATEST_COMMIT]),
)
async def read_harmless(ctx: Context) -> None:
    """Reading a repository does not change it."""
    alice = await ctx.account("alice")
    did, note = alice.did, await alice.write(collection=ctx.collection())
    before = await alice.head()
    await asyncio.gather(
        get_record(alice.xrpc, did, note.path),
        get_record(alice.xrpc, did, f"{note.collection}/absent"),
        fetch_proof(ctx.xrpc, did, note.path),
        fetch_export(ctx.xrpc, did, since=before[1]),
        alice.xrpc.query(LIST_RECORDS, {"repo": did, "collection": note.collection}),
        alice.xrpc.query(DESCRIBE_REPO, {"repo": did}),
    )
    ctx.expect("no-commit", await alice.head(), equals=before)
