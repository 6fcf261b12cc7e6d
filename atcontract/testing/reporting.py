"""What pytest shows when something goes wrong."""

import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager

import pytest

from atcontract.client.secrets import MASK, Secrets
from atcontract.protocol.errors import InputError
from atcontract.testing.bridge import PdsError

# Pytest shortens a long value to `head...tail`, and a token's tail is its signature.
_SHORTENED = re.compile(r"(?<![\w.-])([\w.-]*?)\.\.\.([\w.-]*)")
_SHORTEST_FRAGMENT = 8


@contextmanager
def plainly() -> Iterator[None]:
    """Reports trouble with the set-up as its message alone."""
    try:
        yield
    except (InputError, PdsError) as problem:
        raise pytest.fail.Exception(f"atcontract: {problem}", pytrace=False) from None


class Redactor:
    """A traceback shows arguments and locals, which in the app's own code can be credentials."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        report.sections = [(title, self._redact(text)) for title, text in report.sections]
        if report.failed and (shown := self._redact(report.longreprtext)) != report.longreprtext:
            report.longrepr = shown
        return report

    def _redact(self, text: str) -> str:
        return self._secrets.redact(_SHORTENED.sub(self._mask_fragments, text))

    def _mask_fragments(self, match: re.Match[str]) -> str:
        long = (part for part in match.groups() if len(part) >= _SHORTEST_FRAGMENT)
        secret = match[1].startswith("eyJ") or any(map(self._secrets.contain, long))
        return MASK if secret else match[0]
