"""A whole run, from settings to report."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib.resources import files
from typing import Any, ParamSpec

from yarl import URL

from atcontract import __version__
from atcontract.claim import standings
from atcontract.client.network import is_loopback
from atcontract.handwritten.checks.comparison.scenario import ScenarioBody
from atcontract.handwritten.checks.interop.vectors import refuse_wrong_folder
from atcontract.protocol.errors import InputError
from atcontract.runner.profile import Profile, load_profile
from atcontract.runner.results import Report
from atcontract.runner.schedule import Hooks, Interrupted, run_checks
from atcontract.runner.selection import select
from atcontract.runner.settings import Settings
from atcontract.runner.target import find_target, server_origin
from atcontract.runner.verdicts import stale_waivers
from atcontract.suite import assemble

P = ParamSpec("P")
REFERENCE_PROFILE = "reference-pds"


async def run(settings: Settings, hooks: Hooks | None = None) -> Report:
    hooks = hooks or Hooks()
    suite = assemble(settings.check_files, settings.lexicons, settings.notes)
    checks = select(suite.checks, settings.only, settings.skip)
    refuse_wrong_folder(settings)
    named = settings.profile or (
        None if settings.target or settings.lexicons else REFERENCE_PROFILE
    )
    profile = load_profile(named) if named else Profile("")

    def completed(report: Report) -> Report:
        pin = json.loads(files("atcontract.lexicons").joinpath("manifest.json").read_bytes())
        report.suite_version, report.lexicon_pin = __version__, f"{pin['source']} {pin['version']}"
        report.requirements = standings(report.results)
        report.stale_waivers = stale_waivers(profile, report.results, suite.checks)
        if profile.name != REFERENCE_PROFILE:
            _mark_shared_findings(report)
        return report

    compares = any(isinstance(check.body, ScenarioBody) for check in checks)
    with with_target(settings) as settings, ExitStack() as held:
        settings = await _with_oracle(settings, held) if compares else settings
        try:
            return completed(await run_checks(settings, checks, suite.endpoints, profile, hooks))
        except Interrupted as interruption:
            hooks.interrupted(completed(interruption.report))
            raise asyncio.CancelledError from None


def _mark_shared_findings(report: Report) -> None:
    """The reference's profile waives every finding that it has."""
    reference = load_profile(REFERENCE_PROFILE)
    for result in report.results:
        for each in result.broken:
            each.reference_too = reference.waiver(result.id, each.id) is not None


@contextmanager
def with_target(settings: Settings) -> Iterator[Settings]:
    """With `local` and no target, the run has a stack of its own, which takes its state along."""
    if settings.target:
        if settings.local and not is_loopback(URL(server_origin(settings.target)).host or ""):
            raise InputError(f"--local checks a server on loopback, which {settings.target} is not")
        yield settings
        return
    from atcontract.local import LocalStack

    # The reference serves preferences only when it has an appview.
    appview, second_pds = settings.mode != "readonly", settings.mode == "lifecycle"
    with LocalStack(appview=appview, second_pds=second_pds) as stack:
        own: dict[str, Any] = {
            "identifier": None,
            "password": None,
            "invite_code": None,
            **stack.options(),
        }
        yield replace(settings, target=stack.url, state_dir=stack.folder, **own)


async def _with_oracle(settings: Settings, held: ExitStack) -> Settings:
    """Start the oracle, or see that it answers, before anything is written to the target."""
    if not settings.oracle:
        return settings
    if settings.oracle.strip().lower() == "local":
        from atcontract.local import LocalStack

        stack = held.enter_context(LocalStack(appview=True))
        admin = stack.admin_password
        return replace(
            settings, oracle=stack.url, oracle_admin_password=admin, oracle_invite_code=None
        )
    origin = server_origin(settings.oracle, "the oracle")
    try:
        # --header is for the target alone.
        await find_target(replace(settings, target=origin, headers=()))
    except InputError as problem:
        raise InputError(f"--oracle: {problem}") from None
    return replace(settings, oracle=origin)


def _asynchronous(settings: Callable[P, Settings]) -> Callable[P, Awaitable[Report]]:
    async def check_async(*args: P.args, **options: P.kwargs) -> Report:
        """Check a server. The arguments are those of `Settings`; bad ones raise InputError."""
        return await run(settings(*args, **options))

    return check_async


def _synchronous(settings: Callable[P, Settings]) -> Callable[P, Report]:
    def check(*args: P.args, **options: P.kwargs) -> Report:
        """Like `check_async`, for code that runs no event loop."""
        return asyncio.run(run(settings(*args, **options)))

    return check


# Borrowing the signature of Settings keeps both typed without listing the options again.
check = _synchronous(Settings)
check_async = _asynchronous(Settings)
