"""The fields of each type of event, as the models generated from the lexicon have them."""

from typing import Any

from atcontract.client.endpoints import SUBSCRIBE_REPOS
from atcontract.client.event import Event
from atcontract.generated.models.com.atproto.sync import subscribe_repos as models
from atcontract.handwritten.checks.firehose.rules import event_check
from atcontract.handwritten.kit.events import EventContext
from atcontract.protocol.cid import Cid
from atcontract.protocol.syntax import is_nsid, is_record_key, is_tid
from atcontract.protocol.validation import Problems, validate_cbor
from atcontract.runner.dsl import must, should

_LEXICON = f"lexicon:{SUBSCRIBE_REPOS}"
_MODELS = {
    "#commit": models.Commit,
    "#sync": models.Sync,
    "#identity": models.Identity,
    "#account": models.Account,
    "#info": models.Info,
}
_COMMON = ("seq", "time", "repo", "did")


def _problems(model: object, value: dict[str, Any]) -> Problems:
    # A $type in a payload is the finding of the encoding check.
    outcome = validate_cbor(model, {name: each for name, each in value.items() if name != "$type"})
    return outcome if isinstance(outcome, Problems) else Problems()


def _expect_none(ctx: EventContext, id: str, problems: list[Any]) -> None:
    ctx.judge(id, not problems, "what the lexicon declares", "; ".join(map(str, problems)))


@event_check(
    "firehose.event.fields",
    rationale="Consumers decode each event into the type that its header names, and drop one that "
    "does not fit.",
    expectations=[
        must("common", "Each event has a seq, a time and the account's DID.", cites="SYNC-09"),
        must(
            "commit",
            "A #commit has rev, since, commit, blocks, ops, tooBig and blobs, of the right types.",
            cites=["SYNC-15", f"{_LEXICON}#commit"],
        ),
        must("sync", "A #sync has a rev and blocks.", cites=["SYNC-31", "SYNC-32"]),
        must("identity", "Any handle on an #identity is a valid handle.", cites="SYNC-12"),
        must("account", "An #account has a boolean active; any status is text.", cites="SYNC-13"),
        must("info", "An #info has a name.", cites=f"{_LEXICON}#info"),
        should("not-too-big", "A #commit's tooBig is false.", cites="SYNC-18"),
        should(
            "no-rebase",
            "A #commit's rebase is not true, as a strict relay drops one where it is.",
            cites=f"{_LEXICON}#commit",
        ),
        should("no-blobs", "A #commit's blobs is empty.", cites="SYNC-19"),
    ],
)
def event_fields(ctx: EventContext, event: Event) -> None:
    """Each event has the fields of its type."""
    if event.type not in _MODELS:
        return
    payload = dict(event.payload)
    if event.type == "#commit":
        ctx.expect("not-too-big", payload.get("tooBig"), "tooBig", differs_from=True)
        ctx.expect("no-rebase", payload.get("rebase"), "rebase", differs_from=True)
        ctx.expect("no-blobs", event.get("blobs", list) or [], "blobs", equals=[])
        # The lexicon requires rebase and the specification has dropped it.
        payload.setdefault("rebase", False)
        # The ops, and the sizes of ops and blocks, have checks of their own.
        if event.get("ops", list):
            payload["ops"] = [op for op in payload["ops"] if not isinstance(op, dict)][:1]
        if event.get("blocks", bytes):
            payload["blocks"] = b""
    problems = _problems(_MODELS[event.type], payload)
    _expect_none(ctx, event.type[1:], [each for each in problems if each.path not in _COMMON])
    if event.type != "#info":
        _expect_none(ctx, "common", [each for each in problems if each.path in _COMMON])
    if event.type == "#sync" and event.rev is not None:
        ctx.expect("sync", event.rev, "the rev", satisfies=(is_tid, "a TID"))


@event_check(
    "firehose.commit.ops",
    rationale="Indexers act on the ops alone, and relays need each prev to verify the commit.",
    expectations=[
        must("action-and-path", "Each op has an action and a record path.", cites="SYNC-22"),
        must("cid", "An op's cid is a link, or for a delete an explicit null.", cites="SYNC-23"),
        should(
            "prev", "An update or delete op names the replaced record in prev.", cites="SYNC-24"
        ),
        should("no-prev-on-create", "A create op has no prev.", cites="SYNC-25"),
    ],
)
def commit_ops(ctx: EventContext, event: Event) -> None:
    """Each operation of a commit is complete."""
    for index, op in enumerate(event.ops if event.type == "#commit" else ()):
        action, path = op.get("action"), op.get("path")
        malformed = {problem.path for problem in _problems(models.RepoOp, op)}
        collection, _, rkey = str(path).partition("/")
        known = action in ("create", "update", "delete")
        # A bad path that a run's own invalid write put there is the finding of that check.
        sound = (is_nsid(collection) and is_record_key(rkey)) or "atcontract" in collection
        held = known and "path" not in malformed and sound
        ctx.judge("action-and-path", held, "create, update or delete, and collection/rkey", str(op))
        if not known:
            continue
        held = "cid" not in malformed and (op["cid"] is None) == (action == "delete")
        ctx.judge("cid", held, "a null cid" if action == "delete" else "a link in cid", str(op))
        # What precedes an op on a path that its own commit touched before is not specified.
        if event.repeats_a_path and path in event.paths[:index]:
            continue
        if action == "create":
            ctx.judge("no-prev-on-create", "prev" not in op, "no prev", str(op))
        else:
            ctx.judge("prev", isinstance(op.get("prev"), Cid), "a link in prev", str(op))
