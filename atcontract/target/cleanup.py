"""Removes what earlier runs left behind."""

from collections import Counter
from dataclasses import dataclass, replace

from atcontract.client.account import NAMESPACE
from atcontract.client.errors import Inconclusive, Skip
from atcontract.target.ledger import Item, stored_ledgers
from atcontract.target.removal import empty
from atcontract.target.reserves import using_the_reserve
from atcontract.target.settings import FilePath, TargetSettings
from atcontract.target.state import read_all, state_folder
from atcontract.target.target import open_target


@dataclass(frozen=True)
class Cleaned:
    """What `atcontract cleanup` reports."""

    accounts_deleted: int
    # The supplied account, once it holds no record of any run.
    purged: str | None
    leftovers: list[str]


def on_record(state_dir: FilePath | None) -> list[str]:
    """A line for each account, and for each kind of thing on a server or a supplied account."""
    folder = state_folder(state_dir)
    accounts, unusable = read_all(folder)
    items = [item for _, items in stored_ledgers(folder.parent) for item in items]
    lines = [f"{kept.server}  {kept.handle}  {kept.did or ''}" for kept in accounts.values()]
    return [*lines, *_counted(items), *unusable]


async def clean_up(settings: TargetSettings) -> Cleaned:
    purged, problems = [], []
    async with open_target(replace(settings, mode="mutate", disposable_account=False)) as target:
        ledger = target.ledger
        target.factory.claim_stored()
        ledger.adopt_stored(target.origin)
        try:
            with using_the_reserve():
                for account in await target.pool.first(len(settings.logins)):
                    # The ledger may list what an earlier run made with --disposable-account.
                    account.disposable = True
                    if why := await empty(account, ledger, f"{NAMESPACE}."):
                        problems.append(f"records under {NAMESPACE} on {account.handle}: {why}")
                    else:
                        purged.append(account.handle)
        except (Skip, Inconclusive) as problem:
            problems.append(f"records under {NAMESPACE} on the supplied account: {problem}")
    signed_in = {"", *(account.did for account in ledger.accounts)}
    others = _counted([item for item in ledger.on(target.origin) if item.did not in signed_in])
    problems += (f"{line}: set ATCONTRACT_IDENTIFIER and ATCONTRACT_PASSWORD" for line in others)
    leftovers = [*map(target.transport.secrets.redact, problems), *target.leftovers]
    unusable = read_all(ledger.accounts_folder)[1]
    remains = [*leftovers, *target.problems, *unusable]
    return Cleaned(target.factory.deleted, " and ".join(purged) or None, remains)


def _counted(items: list[Item]) -> list[str]:
    places = Counter((item.server, item.did, item.kind) for item in items)
    return [
        f"{server}  {count} {kind}{'s' * (count != 1)}{did and f' of {did}'}"
        for (server, did, kind), count in places.items()
    ]
