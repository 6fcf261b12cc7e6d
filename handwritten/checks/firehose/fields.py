"""The fields of each type of event."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from atcontract.handwritten.checks.firehose.frames import SEQUENCED
from atcontract.handwritten.checks.firehose.watch import Case, watch
from atcontract.handwritten.kit.stream import NEEDS_STREAM
from atcontract.protocol import syntax
from atcontract.protocol.cid import Cid
from atcontract.runner.dsl import Context, check, must, should

_LEXICON = "lexicon:com.atproto.sync.subscribeRepos"


class Kind(NamedTuple):
    words: str
    test: Callable[[Any], object]


def _of_type(words: str, kind: type) -> Kind:
    return Kind(words, lambda value: type(value) is kind)


def _text(words: str, test: Callable[[str], bool]) -> Kind:
    return Kind(words, lambda value: isinstance(value, str) and test(value))


def _is_record_path(path: str) -> bool:
    collection, _, rkey = path.partition("/")
    return syntax.is_nsid(collection) and syntax.is_record_key(rkey)


INTEGER, BOOLEAN = _of_type("an integer", int), _of_type("a boolean", bool)
STRING, BYTES = _of_type("a string", str), _of_type("bytes", bytes)
LINK, ARRAY = _of_type("a CID link", Cid), _of_type("an array", list)
NULL = _of_type("null", type(None))
DID, HANDLE = _text("a DID", syntax.is_did), _text("a handle", syntax.is_handle)
TID, DATETIME = _text("a TID", syntax.is_tid), _text("a datetime", syntax.is_datetime)
TID_OR_NULL = Kind("a TID or null", lambda value: value is None or TID.test(value))
PATH = _text("collection/rkey", _is_record_path)
ACTION = Kind("create, update or delete", lambda value: value in ("create", "update", "delete"))
OBJECTS = Kind(
    "an array of objects",
    lambda value: isinstance(value, list) and all(isinstance(item, dict) for item in value),
)


def _require(case: Case, id: str, holder: Mapping[str, Any], **kinds: Kind) -> None:
    for name, kind in kinds.items():
        held = name in holder and kind.test(holder[name])
        actual = "" if held else f"{name}: {holder[name]!r}" if name in holder else f"no {name}"
        case.judge(id, held, f"{name}: {kind.words}", actual)


def _allow(case: Case, id: str, holder: Mapping[str, Any], **kinds: Kind) -> None:
    _require(case, id, holder, **{name: kind for name, kind in kinds.items() if name in holder})


@check(
    "firehose.event.fields",
    tier=2,
    mode="readonly",
    authority="spec",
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
        should("no-blobs", "A #commit's blobs is empty.", cites="SYNC-19"),
    ],
    requires=NEEDS_STREAM,
)
async def event_fields(ctx: Context) -> None:
    """Each event has the fields of its type."""
    await watch(ctx, _judge_fields)


def _judge_fields(case: Case) -> None:
    kind, payload = case.event.type, case.event.payload
    if kind in SEQUENCED:
        account = {"repo" if kind == "#commit" else "did": DID}
        _require(case, "common", payload, seq=INTEGER, time=DATETIME, **account)
    if kind == "#commit":
        _require(case, "commit", payload, rev=TID, since=TID_OR_NULL, commit=LINK, blocks=BYTES)
        _require(case, "commit", payload, ops=OBJECTS, tooBig=BOOLEAN, blobs=ARRAY)
        # The lexicon requires rebase and the specification has dropped it.
        _allow(case, "commit", payload, prevData=LINK, rebase=BOOLEAN)
        case.expect("not-too-big", payload.get("tooBig"), "tooBig", differs_from=True)
        case.expect("no-blobs", case.event.get("blobs", list) or [], "blobs", equals=[])
    elif kind == "#sync":
        _require(case, "sync", payload, rev=TID, blocks=BYTES)
    elif kind == "#identity":
        _allow(case, "identity", payload, handle=HANDLE)
    elif kind == "#account":
        _require(case, "account", payload, active=BOOLEAN)
        _allow(case, "account", payload, status=STRING)
    elif kind == "#info":
        _require(case, "info", payload, name=STRING)
        _allow(case, "info", payload, message=STRING)


@check(
    "firehose.commit.ops",
    tier=2,
    mode="readonly",
    authority="spec",
    rationale="Indexers act on the ops alone, and relays need each prev to verify the commit.",
    expectations=[
        must("action-and-path", "Each op has an action and a record path.", cites="SYNC-22"),
        must("cid", "An op's cid is a link, or for a delete an explicit null.", cites="SYNC-23"),
        should(
            "prev", "An update or delete op names the replaced record in prev.", cites="SYNC-24"
        ),
        should("no-prev-on-create", "A create op has no prev.", cites="SYNC-25"),
    ],
    requires=NEEDS_STREAM,
)
async def commit_ops(ctx: Context) -> None:
    """Each operation of a commit is complete."""
    await watch(ctx, _judge_ops)


def _judge_ops(case: Case) -> None:
    event = case.event
    for index, op in enumerate(event.ops if event.type == "#commit" else ()):
        _require(case, "action-and-path", op, action=ACTION, path=PATH)
        action = op.get("action")
        if ACTION.test(action):
            _require(case, "cid", op, cid=NULL if action == "delete" else LINK)
        # What precedes an op on a path that its own commit touched before is not specified.
        if event.repeats_a_path and op.get("path") in event.paths[:index]:
            continue
        if action == "create":
            case.judge("no-prev-on-create", "prev" not in op, "no prev", repr(op))
        elif ACTION.test(action):
            _require(case, "prev", op, prev=LINK)
