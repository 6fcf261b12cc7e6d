"""The written record of what a run has made and not yet removed."""

import json
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass
from io import FileIO
from pathlib import Path
from typing import Literal

from atcontract.client.account import Account
from atcontract.client.effects import input_of
from atcontract.client.endpoints import CREATE_SESSION
from atcontract.client.exchange import Request
from atcontract.target.state import LockedFile, claim, private, writing_to

FORMAT = 1
ItemKind = Literal["record", "blob", "app password", "invite code"]


@dataclass(frozen=True)
class Item:
    """One thing on a server."""

    kind: ItemKind
    server: str
    # Empty for an invite code.
    did: str
    # A record key, CID, name or code. None until the server has said which it chose.
    name: str | None
    collection: str = ""


class Ledger:
    """Lists each item before it is made, in a file that outlives a killed run.

    A created account has a file of its own, which stands for all that the account holds.
    """

    def __init__(self, state: Path) -> None:
        self.accounts_folder = state / "accounts"
        # Those that the run is signed in to.
        self.accounts: list[Account] = []
        # The kinds of item that the run has tried to make, by DID.
        self.made: defaultdict[str, set[ItemKind]] = defaultdict(set)
        # The DIDs that deleteAccount has succeeded for.
        self.deleted: set[str] = set()
        # Whether the final clean-up has begun.
        self.removing = False
        self._folder = state / "ledgers"
        # How many requests may have made each.
        self._items: Counter[Item] = Counter()
        self._file: LockedFile | None = None
        self._log: FileIO | None = None

    def items(self, kind: ItemKind, server: str, did: str = "") -> list[Item]:
        return [i for i in self._items if (i.kind, i.server, i.did) == (kind, server, did)]

    def account_of(self, request: Request) -> Account | None:
        """The run's account that a request names, or else the one whose token it carries."""
        named = input_of(request).get("identifier" if request.nsid == CREATE_SESSION else "repo")
        token = request.headers.get("Authorization", "").partition(" ")[2]
        here = [each for each in self.accounts if each.server.origin == request.origin]
        by_name = (each for each in here if named and named in (each.did, each.handle, each.email))
        by_token = (each for each in here if token and token == each.access_token)
        return next(by_name, None) or next(by_token, None)

    def of(self, account: Account, kind: ItemKind) -> list[Item]:
        return self.items(kind, account.server.origin, account.did)

    def on(self, server: str) -> list[Item]:
        return [item for item in self._items if item.server == server]

    def expect(self, item: Item, times: int = 1) -> None:
        """For what is about to be made. It raises InputError if that cannot be written down."""
        with writing_to(self._folder):
            self._write(item, times)
        self._items[item] += times
        self.made[item.did].add(item.kind)

    def change(self, item: Item, by: int) -> None:
        """For what has happened already, so a full disk must not keep it from the clean-up."""
        if by < 0 and item not in self._items:
            return
        self._items[item] += by
        if self._items[item] <= 0:
            del self._items[item]
        with suppress(OSError):
            self._write(item, by)

    def remove(self, *items: Item) -> None:
        for item in items:
            self.change(item, -self._items.get(item, 1))

    def adopt_stored(self, server: str) -> None:
        """Take over what earlier runs left on a server."""
        for path, items in stored_ledgers(self._folder.parent):
            if any(item.server == server for item in items) and (file := claim(path, LockedFile)):
                for item, times in items.items():
                    self.expect(item, times)
                file.forget()

    def close(self) -> None:
        if self._file and self._log:
            self._log.close()
            if any(map(self._is_written, self._items)):
                self._file.release()
            else:
                self._file.forget()

    def _is_written(self, item: Item) -> bool:
        return not any(each.created and each.did == item.did for each in self.accounts)

    def _write(self, item: Item, by: int) -> None:
        if not self._is_written(item):
            return
        if self._log is None:
            self._file = LockedFile(self._folder / f"{secrets.token_hex(8)}.jsonl")
            self._log = FileIO(self._file.path, "a", opener=private)
        # The line break comes first, so that a line cut short spoils no other.
        line = f"\n{json.dumps([FORMAT, by, *astuple(item)])}".encode()
        while line:
            line = line[self._log.write(line) :]


def stored_ledgers(state: Path) -> Iterator[tuple[Path, Counter[Item]]]:
    for path in sorted(state.glob("ledgers/*.jsonl")):
        items: Counter[Item] = Counter()
        with suppress(FileNotFoundError):
            for line in path.read_bytes().splitlines():
                # A line that was cut short is of a request that was never sent.
                with suppress(ValueError, TypeError):
                    _, by, *fields = json.loads(line)
                    items[Item(*fields)] += by
        yield path, +items
