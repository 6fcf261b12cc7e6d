"""What may be sent. A lax server executes whatever it gets, malformed or not."""

from atcontract.client.account import Account
from atcontract.client.errors import Forbidden, NeedsOption
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.note import Note
from atcontract.runner.contracts.variants import Variant
from atcontract.settings import Settings

# Sizes are in the constraint's own unit: bytes, graphemes or items.
OVERSIZED = 100_000
NEVER_BUILT = 5_000_000
REMEDY = "allow more with --disposable-account, or let the run create accounts"


def need_allowed_endpoint(note: Note, settings: Settings) -> None:
    if note.reaches == "outsiders" and not settings.local:
        raise Forbidden("its calls reach people or other services, so it runs only with --local")
    if note.reaches == "mail" and not (settings.mailbox or settings.email):
        raise NeedsOption("its calls send mail, so it needs --mailbox or --email")


def need_allowed_size(size: int, settings: Settings) -> None:
    if size > NEVER_BUILT:
        raise Forbidden(f"no value longer than {NEVER_BUILT:,} is ever built")
    if size > OVERSIZED and not settings.allow_load:
        raise NeedsOption("so large a value needs --allow-load")


def one_write_only(note: Note, account: Account | None) -> bool:
    """On somebody's real account, a contract makes one change, with its plainest request."""
    return note.effect != "read" and account is not None and not account.disposable


def need_allowed_variant(
    variant: Variant, note: Note, settings: Settings, account: Account | None
) -> None:
    if variant.kind in v.SIZED:
        need_allowed_size(variant.constraint[0], settings)
    # A valid write does no more harm for lacking credentials.
    if note.effect == "read" or variant.kind in (v.only_required, *v.CREDENTIALS):
        return
    if one_write_only(note, account):
        raise Forbidden(f"a supplied account gets only a few ordinary writes; {REMEDY}")
    ordinary = variant.kind.valid and variant.kind not in v.SIZED
    if note.auth == "token" and not (ordinary or settings.disposable_account):
        raise Forbidden(
            "an invalid or extreme value could harm the account that --token belongs to; "
            "allow it with --disposable-account"
        )
