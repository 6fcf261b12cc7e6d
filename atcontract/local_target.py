"""`--local`: a target that lasts as long as the run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from yarl import URL

from atcontract.client.network import is_loopback
from atcontract.protocol.errors import InputError
from atcontract.target.address import server_origin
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
        account = settings.target.strip().startswith(("did:", "@", "at://"))
        if settings.local and (
            account or not is_loopback(URL(server_origin(settings.target)).host or "")
        ):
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
