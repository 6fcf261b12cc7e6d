"""A conformance checker for AT Protocol personal data servers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from atcontract.api import check as check
    from atcontract.api import check_async as check_async
    from atcontract.codegen.diff import diff_lexicons as diff_lexicons
    from atcontract.offline.comparison import compare_exports as compare_exports
    from atcontract.offline.verification import verify_export as verify_export
    from atcontract.protocol.errors import InputError as InputError
    from atcontract.reports.document import load_report as load_report
    from atcontract.reports.files import save_report as save_report
    from atcontract.results.report import Report as Report
    from atcontract.settings import Settings as Settings

# Imported on first use, so that `--help` and the pytest plugin load none of it.
_HOMES = {
    "InputError": "protocol.errors",
    "Report": "results.report",
    "Settings": "settings",
    "check": "api",
    "check_async": "api",
    "compare_exports": "offline.comparison",
    "diff_lexicons": "codegen.diff",
    "load_report": "reports.document",
    "save_report": "reports.files",
    "verify_export": "offline.verification",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
