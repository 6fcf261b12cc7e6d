"""A run as the person at the terminal sees it."""

import asyncio
import gc
import sys
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import click

from atcontract.api import run
from atcontract.cli._signals import stop_as_on_ctrl_c
from atcontract.protocol.text import printable
from atcontract.results.report import Report
from atcontract.runner.check import Check
from atcontract.runner.schedule import Hooks
from atcontract.settings import Settings

T = TypeVar("T")


def run_until_stopped(work: Coroutine[Any, Any, T]) -> T:
    """A signal to stop cancels the work, which then cleans up."""
    stop_as_on_ctrl_c()
    return asyncio.run(work)


def tell(message: str) -> None:
    click.echo(printable(message), err=True)


class Console(Hooks):
    """Progress goes to standard error, and only if that is a terminal."""

    def __init__(self) -> None:
        self.partial: Report | None = None
        self._live = sys.stderr.isatty()
        self._origin, self._done, self._total = "", 0, 0

    def perform(self, settings: Settings) -> Report:
        """After Ctrl-C or SIGTERM, the report of what was done by then."""
        self._show("Connecting" if settings.target else "Starting the reference server")
        try:
            with suppress(KeyboardInterrupt, asyncio.CancelledError):
                return run_until_stopped(run(settings, self))
        finally:
            self._show("")
        if self.partial is None:
            raise click.Abort
        return self.partial

    def started(self, origin: str, checks: Sequence[Check]) -> None:
        self._origin, self._total = origin, len(checks)
        gc.freeze()  # All that is loaded by now stays, so the collector need not look at it.

    def finished(self, check: Check) -> None:
        self._done += 1
        self._show(f"Checking {self._origin}: {self._done} of {self._total}")

    def interrupted(self, report: Report) -> None:
        self.partial = report

    def confirm(self, question: str) -> bool:
        if not (self._live and sys.stdin.isatty()):
            return False
        self._show("")
        with suppress(click.Abort):
            return click.confirm(printable(question), err=True)
        return False

    def _show(self, status: str) -> None:
        if self._live:
            # The terminal may be gone, and the clean-up has to go on.
            with suppress(OSError):
                click.echo(f"\r\x1b[K{printable(status)}", nl=False, err=True)
