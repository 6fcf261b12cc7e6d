"""What may be sent. A lax server executes whatever it gets, malformed or not."""

from atcontract.client.account import Account
from atcontract.client.errors import Forbidden
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.note import Note
from atcontract.runner.contracts.variants import Variant
from atcontract.runner.settings import Settings

# Sizes are in the constraint's own unit: bytes, graphemes or items.
OVERSIZED = 100_000
NEVER_BUILT = 5_000_000


def need_allowed_endpoint(note: Note, settings: Settings) -> None:
    if note.reaches == "outsiders" and not settings.local:
        raise Forbidden("its calls reach people or other services, so it runs only with --local")
    if note.reaches == "mail" and not (settings.mailbox or settings.email):
        raise Forbidden("its calls send mail, so it needs --mailbox or --email")


def need_allowed_size(size: int, settings: Settings) -> None:
    if size > NEVER_BUILT:
        raise Forbidden(f"no value longer than {NEVER_BUILT:,} is ever built")
    if size > OVERSIZED and not settings.allow_load:
        raise Forbidden("so large a value needs --allow-load")


def need_allowed_variant(
    variant: Variant, note: Note, settings: Settings, account: Account | None
) -> None:
    if variant.kind in v.SIZED:
        need_allowed_size(variant.constraint[0], settings)
    # A valid write does no more harm for lacking credentials.
    if note.effect == "read" or variant.kind.valid or variant.kind in v.CREDENTIALS:
        return
    in_real_use = note.auth == "token" or (account and not account.disposable)
    if in_real_use and not settings.disposable_account:
        raise Forbidden(
            "a lax server could harm the supplied account by executing this; "
            "allow it with --disposable-account, or let the run create accounts"
        )
