"""The syntax and case of record keys, collections and the identifiers in parameters."""

import asyncio

from atcontract.client.endpoints import DESCRIBE_REPO, LIST_RECORDS
from atcontract.handwritten.kit.cases import CREATING, CaseWriter, case_check, quoted
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.runner.dsl import Context, check, must, should

VALID_KEYS = ["a", "0", "007", "1e3", "-", "_", "~", "...", ".a", "a.", "a..b", "null", "A.z-0_9~"]
COLON_KEYS = [":", "did:example:a"]
LONGEST_KEY = "k" * 512
# Each of these goes through every method: a path, a dot name, a character, a length.
INVALID_KINDS = ["a/b", "..", "a b", f"{LONGEST_KEY}k"]
# In this order createRecord, where an empty key may just mean none, never meets that one.
INVALID_KEYS = [".", "", "../a", "/", "a\n", "é", "a%2Fb", "a#b", "a+b", "@a"]


def authority(prefix: str, length: int) -> str:
    """The prefix, with valid segments added until it has this length."""
    while length - len(prefix) > 64:
        prefix += "." + "a" * 40
    return f"{prefix}.".ljust(length, "a")


@case_check(
    "syntax.record-key.valid",
    rationale="Applications put domains, DIDs and encoded data in keys, and a database that folds "
    "case or reads wildcards mixes their records up.",
    expectations=[
        must("accepted", "Record keys of any permitted characters work.", cites="SYN-05"),
        # The repository specification leaves the colon out of its list of path characters.
        should("colon", "Record keys with colons work.", cites="SYN-05"),
        must("longest", "A record key of 512 characters works.", cites="SYN-05"),
        must("distinct", "Record keys that differ, if only in case, stay apart.", cites="SYN-04"),
        must("collections", "One key in two collections names two records.", cites="SYN-07"),
    ],
)
async def valid_keys(ctx: Context) -> None:
    """Every valid record key can be written, and names its own record."""
    alice = await ctx.account("alice")
    writer = CaseWriter(ctx, alice)
    await writer.need_readable()

    keys = {"accepted": VALID_KEYS, "colon": COLON_KEYS, "longest": [LONGEST_KEY]}
    classes = {id: writer.under_keys(rkeys) for id, rkeys in keys.items()}
    combined = f"{VALID_KEYS[-1]}{COLON_KEYS[-1]}".ljust(len(LONGEST_KEY), "k")
    await writer.expect_paths_work(writer.draft(rkey=combined), classes)
    for id, cases in classes.items():
        stored = await writer.expect_all_accepted(id, cases)
        await writer.expect_got(id, dict(list(stored.items())[-1:]))
        if id == "accepted":
            await writer.expect_listed(id, stored)

    # To SQL's LIKE, an underscore stands for any character.
    alike = writer.under_keys(["a_c", "abc", "ABC", "a_cd"])
    same_key = {
        f"the key 'same' in collection {number}": writer.draft(rkey="same", collection=name)
        for number, name in enumerate([writer.collection, f"{writer.collection}s"], 1)
    }
    for id, cases in (("distinct", alike), ("collections", same_key)):
        stored = await writer.expect_all_accepted(id, cases)
        await writer.expect_got(id, stored)
        deleted, *kept = cases
        if (await writer.delete(cases[deleted])).ok:
            after = {
                f"{case}, after deleting {deleted}": stored[case] for case in kept if case in stored
            }
            await writer.expect_listed(id, after)


@case_check(
    "syntax.record-key.invalid",
    rationale="One malformed key makes the tree invalid, and relays then reject the repository.",
    expectations=[must("refused", "A malformed record key is refused.", cites="SYN-03")],
)
async def invalid_keys(ctx: Context) -> None:
    """No write method takes a malformed record key."""
    writer = CaseWriter(ctx, await ctx.account("alice"), validate=False)
    for rkeys in (*([rkey] for rkey in INVALID_KINDS), INVALID_KEYS):
        await writer.expect_refused("refused", writer.under_keys(rkeys), CREATING)


@case_check(
    "syntax.nsid.valid",
    rationale="Any domain's owner can define a collection, and its name is part of each record's "
    "address.",
    expectations=[
        must("accepted", "Any well-formed NSID works as a collection.", cites="SYN-12"),
        must("longest", "An NSID of 317 characters works.", cites="SYN-12"),
        should("case", "Capitals in a collection's name are kept.", cites="SYN-02"),
    ],
)
async def valid_nsids(ctx: Context) -> None:
    """Every valid NSID can name a collection."""
    alice = await ctx.account("alice")
    writer = CaseWriter(ctx, alice)
    stem = writer.collection.rpartition(".")[0]
    await writer.need_readable()
    nsids = {
        "accepted": [f"{stem}.{rest}" for rest in ("x", f"{'a' * 63}.x", "n" * 63, "4-u.v2")],
        "longest": [f"{authority(stem, 253)}.{'n' * 63}"],
        "case": [f"{stem}.camelCase", f"{stem}.Capital"],
    }
    classes = {id: writer.in_collections(each) for id, each in nsids.items()}
    combined = f"{authority(f'{stem}.4-u', 253)}.{'Capital2'.ljust(63, 'n')}"
    await writer.expect_paths_work(writer.draft(collection=combined), classes)
    for id, cases in classes.items():
        stored = await writer.expect_all_accepted(id, cases)
        last = dict(list(stored.items())[-1:])
        await writer.expect_got(id, last)
        if id == "case" and stored:
            await writer.expect_listed(id, last)
            described = await ctx.xrpc.query(DESCRIBE_REPO, {"repo": alice.did})
            names = {str(name).lower(): name for name in described.need(list, "collections")}
            for nsid in nsids[id]:
                ctx.expect(id, names.get(nsid.lower(), nsid), equals=nsid, note="from describeRepo")


def _invalid_nsids(stem: str) -> list[list[str]]:
    """In groups that each go through every method: a path, a name, a length, and the rest."""
    ends = ["2nd", "under_score", ".x", "-a.x", "é", "x\n", "x#main", "n" * 64, f"{'a' * 64}.x"]
    return [
        [f"{stem}.a/b"],
        [f"{stem}.with-hyphen"],
        [f"{authority(stem, 254)}.{'n' * 63}"],
        [*(f"{stem}.{end}" for end in ends), "example.atcontract", "0example.atcontract.note"],
    ]


@case_check(
    "syntax.nsid.invalid",
    rationale="One malformed collection makes the tree invalid, and relays then reject the "
    "repository.",
    expectations=[must("refused", "A collection that is no NSID is refused.", cites="SYN-01")],
)
async def invalid_nsids(ctx: Context) -> None:
    """No write method takes a malformed collection."""
    writer = CaseWriter(ctx, await ctx.account("alice"), validate=False)
    for nsids in _invalid_nsids(writer.collection.rpartition(".")[0]):
        await writer.expect_refused("refused", writer.in_collections(nsids), CREATING)


@check(
    "syntax.identifier.near-miss",
    tier=1,
    rationale="A server that tidies identifiers answers to names that nothing else accepts, and "
    "so hides its clients' mistakes.",
    expectations=[
        should("did", "A malformed spelling of a DID finds no account.", cites="ID-02"),
        should("handle", "A malformed spelling of a handle finds no account.", cites="ID-08"),
    ],
)
async def near_miss(ctx: Context) -> None:
    """Identifiers that are almost an account's own are refused."""
    account = await ctx.use(hosted)
    did, handle = account.did, account.handle
    collection = next(iter(account.collections), ctx.collection())

    async def expect_refused(id: str, exact: str, spellings: list[str]) -> None:
        asks = [
            {"repo": name, "collection": collection, "limit": 1} for name in (exact, *spellings)
        ]
        control, *replies = await asyncio.gather(*(ctx.xrpc.query(LIST_RECORDS, a) for a in asks))
        for spelling, reply in zip(spellings, replies, strict=True):
            # An empty page is how some servers say that they have no such account.
            if reply.ok and not reply.get("records"):
                ctx.unevaluated(id, "the answer was an empty page, which may mean no account")
            else:
                ctx.expect_refused(id, reply, control=control, note=quoted(spelling))

    parts = [expect_refused("did", did, [f"{did}#atproto", f"{did}\n", f"DID{did[3:]}"])]
    if handle:
        parts.append(expect_refused("handle", handle, [f"{handle}.", f"@{handle}", f" {handle}"]))
    await ctx.gather(*parts)
