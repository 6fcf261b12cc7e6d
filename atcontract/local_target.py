"""`--local`: a target that lasts as long as the run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from yarl import URL

from atcontract.client.network import is_loopback
from atcontract.protocol.errors import InputError
from atcontract.target.address import named_account, server_origin, unwrapped
from atcontract.target.settings import NO_LOGINS, NO_SIGNUP_ACCESS, TargetSettings

if TYPE_CHECKING:
    from atcontract.local import LocalStack

S = TypeVar("S", bound=TargetSettings)


def local_stack(**options: Any) -> "LocalStack":
    # Its servers are slow to import, and most runs start none.
    from atcontract.local import LocalStack

    return LocalStack(**options)


@contextmanager
def with_local_server(settings: S, **stack_options: Any) -> Iterator[S]:
    """With `local` and no target, the run has a stack of its own, which takes its state along."""
    if settings.target:
        if settings.local and not _on_loopback(settings.target):
            raise InputError(
                f"--local takes an address on loopback, which {settings.target} is not"
            )
        yield settings
        return
    # The reference serves preferences only when it has an appview.
    appview, second_pds = settings.mode != "readonly", settings.mode == "lifecycle"
    with local_stack(appview=appview, second_pds=second_pds, **stack_options) as stack:
        own = NO_LOGINS | NO_SIGNUP_ACCESS | {"other_admin_identifier": None} | stack.options()
        known: dict[str, Any] = {
            name: value for name, value in own.items() if hasattr(settings, name)
        }
        yield replace(settings, target=stack.url, state_dir=stack.folder, **known)


def _on_loopback(target: str) -> bool:
    is_account = named_account(unwrapped(target)) is not None
    return not is_account and is_loopback(URL(server_origin(target)).host or "")
