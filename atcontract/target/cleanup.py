"""Removes what earlier runs left behind."""

from dataclasses import dataclass, replace

from atcontract.client.account import NAMESPACE
from atcontract.client.errors import Inconclusive, Skip
from atcontract.target.settings import TargetSettings
from atcontract.target.target import open_target


@dataclass(frozen=True)
class Cleaned:
    """What `atcontract cleanup` reports."""

    accounts_deleted: int
    # The supplied account, once it holds no record of any run.
    purged: str | None
    leftovers: list[str]


async def clean_up(settings: TargetSettings) -> Cleaned:
    purged, problems = None, []
    async with open_target(replace(settings, mode="mutate", disposable_account=False)) as target:
        stored = target.factory.claim_stored()
        try:
            for account in await target.pool.first(len(settings.logins)):
                account.namespace = NAMESPACE
                await account.purge(f"{NAMESPACE}.")
                purged = account.handle
        except (Skip, Inconclusive) as problem:
            why = target.transport.secrets.redact(str(problem))
            problems.append(f"records under {NAMESPACE} on the supplied account: {why}")
    return Cleaned(stored - target.factory.remaining, purged, [*target.leftovers, *problems])
