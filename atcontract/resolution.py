"""The two uses of published lexicons: as saved dependencies, and as the old side of a diff."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from atcontract.codegen.read.files import LOCK_FILE, LexiconFile
from atcontract.codegen.read.lexicons import MAKERS_NAMESPACES, outside_refs, read_folders
from atcontract.codegen.read.lock import LexiconLock, LockedRecord, read_lock
from atcontract.codegen.read.parsing import LexiconSet, parse_files
from atcontract.protocol.errors import InputError
from atcontract.protocol.publication import authority_record
from atcontract.protocol.syntax import is_nsid
from atcontract.published import LexiconResolver, PublishedLexicon

FOLDER = "resolved"
MAX_RESOLVED = 500
"""In one run. Each published lexicon can refer to more, without end."""


async def published_set(
    resolver: LexiconResolver, of: LexiconSet, only: Sequence[str]
) -> LexiconSet:
    """What is published under the NSIDs of a set.

    Its dependencies stand for themselves: that their publishers have moved on breaks nothing.
    Those are what `resolve` saved and, unless `only` names them, the makers' beside others.
    """
    unlocked = of.lexicons.keys() - of.locked.keys()
    if only:
        own = {nsid for nsid in unlocked if nsid.startswith(tuple(only))}
    else:
        own = {nsid for nsid in unlocked if not nsid.startswith(MAKERS_NAMESPACES)} or unlocked
    files = [_as_file(each.uri, each) for each in (await resolver.fetch(own)).values()]
    files += [file for nsid, file in of.files.items() if nsid not in own]
    return parse_files(files, "The published set")


async def resolve_dependencies(
    resolver: LexiconResolver,
    folders: Sequence[Path],
    named: Sequence[str] = (),
    exclude: Sequence[str] = (),
    *,
    update: bool = False,
) -> list[str]:
    """Save what `folders` lack in the first of them: all of it, or on failure none.

    Returns a line for each lexicon saved. Without `update`, one that is locked keeps its version.
    """
    for nsid in named:
        if not is_nsid(nsid):
            raise InputError(f'"{nsid}" is not an NSID, such as com.example.feed.post.')
    home = folders[0].expanduser() / FOLDER
    held, lock = read_folders(folders, exclude), _lock_in(home)
    damaged = {nsid for nsid, record in lock.lexicons.items() if not _is_intact(home, nsid, record)}
    wanted = set(named) - held.lexicons.keys() | (set(lock.lexicons) if update else damaged)
    wanted |= _lacking(held)

    fetched: dict[str, PublishedLexicon] = {}
    unpublished: set[str] = set()
    while wanted:
        if len(fetched) + len(unpublished) + len(wanted) > MAX_RESOLVED:
            raise InputError(f"The refs lead to over {MAX_RESOLVED} lexicons, which is the limit.")
        more = await resolver.fetch(wanted)
        fetched |= more
        unpublished |= wanted - more.keys()
        arrived = parse_files((_as_file(each.uri, each) for each in more.values()), "")
        wanted = _lacking(arrived) - held.lexicons.keys() - fetched.keys() - unpublished
    if problems := list(_problems(fetched, unpublished, LexiconLock() if update else lock)):
        raise InputError("\n".join(("Nothing was saved.", *problems)))

    records = {nsid: LockedRecord(uri=each.uri, cid=each.cid) for nsid, each in fetched.items()}
    changed = [n for n in sorted(records) if n in damaged or records[n] != lock.lexicons.get(n)]
    if changed:
        lock.lexicons = dict(sorted((lock.lexicons | records).items()))
        files = [_as_file(f"{nsid}.json", fetched[nsid]) for nsid in changed]
        # The lock goes first: a run that is cut short then leaves files that the next one restores.
        _save(
            home, [LexiconFile(LOCK_FILE, f"{lock.model_dump_json(indent=2)}\n".encode()), *files]
        )
    return [f"Saved {home / nsid}.json from {records[nsid].uri}" for nsid in changed]


def _lacking(found: LexiconSet) -> set[str]:
    return {ref.partition("#")[0] for _, _, ref in outside_refs(found)}


def _problems(
    fetched: dict[str, PublishedLexicon], unpublished: set[str], lock: LexiconLock
) -> Iterator[str]:
    for nsid in sorted(unpublished):
        yield (
            f"{nsid} is not published: there is no TXT record {authority_record(nsid)}, or no "
            "such lexicon in the repository that it names. Add its file yourself."
        )
    for nsid, found in sorted(fetched.items()):
        if nsid in lock.lexicons and lock.lexicons[nsid].cid != found.cid:
            yield f"{nsid} has changed since it was locked. Take the new version with --update."


def _lock_in(home: Path) -> LexiconLock:
    file = home / LOCK_FILE
    return read_lock(LexiconFile(str(file), file.read_bytes())) if file.exists() else LexiconLock()


def _is_intact(home: Path, nsid: str, record: LockedRecord) -> bool:
    try:
        return record.is_of(json.loads((home / f"{nsid}.json").read_bytes()))
    except (OSError, ValueError, RecursionError):
        return False


def _as_file(path: str, lexicon: PublishedLexicon) -> LexiconFile:
    text = json.dumps(lexicon.record, indent=2, ensure_ascii=False)
    return LexiconFile(path, f"{text}\n".encode())


def _save(home: Path, files: list[LexiconFile]) -> None:
    try:
        home.mkdir(exist_ok=True)
        for file in files:
            staged = home / f".{file.path}"
            staged.write_bytes(file.content)
            staged.replace(home / file.path)
    except OSError as problem:
        raise InputError(f"Cannot write in {home}: {problem.strerror}.") from None
