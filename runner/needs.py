"""What the run's mode and options allow."""

from atcontract.client.errors import NeedsMode, NeedsOption
from atcontract.settings import Settings, spelling
from atcontract.target.modes import Mode, allows


def need_mode(settings: Settings, mode: Mode) -> None:
    if not allows(settings.mode, mode):
        raise NeedsMode(f"needs --mode {mode}")


def need_options(settings: Settings, *names: str) -> None:
    if "admin_password" in names:
        need_mode(settings, "mutate")
    if missing := [spelling(name) for name in names if not getattr(settings, name)]:
        raise NeedsOption(f"needs {' and '.join(missing)}")
