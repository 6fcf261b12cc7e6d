"""A note for every endpoint of the pin: who may call it, what it changes, and a valid request."""

from atcontract.handwritten.notes import admin, identity, mail, others, repo, server, sync
from atcontract.runner.contracts.note import Note

NOTES: dict[str, Note] = {
    f"com.atproto.{name}": note
    for table in (admin, identity, mail, others, repo, server, sync)
    for name, note in table.NOTES.items()
}
