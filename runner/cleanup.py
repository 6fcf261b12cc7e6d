"""Removes what earlier runs left behind."""

from dataclasses import dataclass, replace

from atcontract.client.account import NAMESPACE
from atcontract.client.errors import Inconclusive, Skip
from atcontract.runner.accounts import sign_in_supplied
from atcontract.runner.run import Run, transport_for
from atcontract.runner.settings import Settings
from atcontract.runner.target import find_target


@dataclass(frozen=True)
class Cleaned:
    accounts_deleted: int
    # The supplied account, once it holds no record of any run.
    purged: str | None
    leftovers: list[str]


async def clean_up(settings: Settings) -> Cleaned:
    settings = replace(settings, mode="mutate", disposable_account=False)
    target = await find_target(settings)
    async with transport_for(settings, target) as transport:
        run = Run(settings, target, transport, {}, confirm=lambda _: False)
        factory = run.accounts.factory
        stored, purged, problems = factory.claim_stored(), None, []
        try:
            if settings.identifier:
                account = await sign_in_supplied(factory, settings, NAMESPACE)
                await account.purge(f"{NAMESPACE}.")
                await account.sign_out()
                purged = account.handle
        except (Skip, Inconclusive) as problem:
            problems.append(f"records under {NAMESPACE} on the supplied account: {problem}")
        finally:
            kept = await run.close()
    leftovers = [transport.secrets.redact(text) for text in (*kept, *problems)]
    return Cleaned(stored - len(kept), purged, leftovers)
