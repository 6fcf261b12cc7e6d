"""A whole run, from settings to report."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import ParamSpec

from atcontract import __version__
from atcontract.claim import requirement_results
from atcontract.handwritten.checks.comparison.scenario import ScenarioBody
from atcontract.handwritten.checks.interop.vectors import refuse_wrong_folder
from atcontract.lexicons import read_manifest
from atcontract.local_target import local_stack, with_local_server
from atcontract.profile_files.read import load_profile
from atcontract.profile_files.stale import stale_waivers, too_wide_waivers
from atcontract.protocol.errors import InputError
from atcontract.reports.causes import REFERENCE_PROFILE, diagnosed
from atcontract.reports.repeat import arguments_of
from atcontract.results.report import CheckResult, Report
from atcontract.runner.profile import Profile, causes_of
from atcontract.runner.schedule import Hooks, Interrupted, run_checks
from atcontract.selection import require_something_to_judge, select
from atcontract.settings import Settings
from atcontract.suite import assemble
from atcontract.target.locate import locate

P = ParamSpec("P")


async def run(settings: Settings, hooks: Hooks | None = None) -> Report:
    hooks = hooks or Hooks()
    # A selector of --skip has to match some check, so with --only it is loaded too.
    named_checks = [*settings.only, *settings.skip] if settings.only else []
    suite = assemble(
        settings.check_files, settings.lexicons, settings.notes, settings.exclude, named_checks
    )
    checks = select(suite.checks, settings.only, settings.skip)
    refuse_wrong_folder(settings)
    named = settings.profile or (
        None if settings.target or settings.lexicons else REFERENCE_PROFILE
    )
    profile = load_profile(named) if named else Profile("")
    arguments = arguments_of(settings)

    def completed(report: Report) -> Report:
        shared = None if profile.name == REFERENCE_PROFILE else load_profile(REFERENCE_PROFILE)
        report = replace(
            report,
            arguments=arguments,
            suite_version=__version__,
            lexicon_pin=read_manifest().label,
            results=[_with_shared(each, shared) for each in report.results],
            requirements=requirement_results(report.results),
            notices=[*report.notices, *too_wide_waivers(profile, report.results)],
            stale_waivers=stale_waivers(
                profile, report.results, suite.checks, partial=bool(settings.only)
            ),
        )
        return diagnosed(report)

    compares = any(isinstance(check.body, ScenarioBody) for check in checks)
    with with_local_server(settings) as settings, ExitStack() as held:
        require_something_to_judge(checks, settings)
        settings = await _with_oracle(settings, held) if compares else settings
        try:
            return completed(await run_checks(settings, checks, suite.endpoints, profile, hooks))
        except Interrupted as interruption:
            hooks.interrupted(completed(interruption.report))
            raise asyncio.CancelledError from None


def _with_shared(result: CheckResult, reference: Profile | None) -> CheckResult:
    """Mark the findings that the reference has too. Its profile waives every one of its own."""
    if not (reference and result.broken):
        return result
    marked = [
        replace(
            each,
            reference_too=each.held is False
            and bool(reference.waiver(result.id, each.id, causes_of(each))),
        )
        for each in result.expectations
    ]
    return replace(result, expectations=marked)


async def _with_oracle(settings: Settings, held: ExitStack) -> Settings:
    """Start the oracle, or see that it answers, before anything is written to the target."""
    if not settings.oracle:
        return settings
    if settings.oracle == "local":
        stack = held.enter_context(local_stack(appview=True))
        admin = stack.admin_password
        return replace(
            settings,
            oracle=stack.url,
            oracle_admin_password=admin,
            oracle_invite_code=None,
            started_oracle=True,
        )
    try:
        # --header is for the target alone.
        await locate(replace(settings, target=settings.oracle, headers=()))
    except InputError as problem:
        raise InputError(f"--oracle: {problem}") from None
    return settings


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
