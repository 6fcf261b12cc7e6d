"""The private files in which runs keep what a later clean-up needs."""

import json
import math
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from platformdirs import user_state_path

from atcontract.client.account import Account
from atcontract.protocol.errors import InputError

FORMAT = 1
F = TypeVar("F", bound="LockedFile")


def state_folder(override: str | os.PathLike[str] | None) -> Path:
    """The folder of account files. Its parent holds all other state."""
    return Path(override or user_state_path("atcontract")).expanduser() / "accounts"


def private(path: str, flags: int) -> int:
    """An opener for files that only their owner may read."""
    return os.open(path, flags, 0o600)


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        raise InputError(
            f"cannot write down what the run makes in {folder} ({problem.strerror}); "
            "name a writable folder with --state-dir"
        ) from None


class LockedFile:
    """A state file that no other run uses meanwhile."""

    def __init__(self, path: Path) -> None:
        from filelock import FileLock  # A read-only run locks nothing, and saves 10 ms.

        self.path = path
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(path.with_suffix(".lock"), blocking=False, thread_local=False)
        self._lock.acquire()

    def release(self) -> None:
        self._lock.release()

    def forget(self) -> None:
        with suppress(OSError):
            for suffix in (self.path.suffix, ".draft", ".lock"):
                self.path.with_suffix(suffix).unlink(missing_ok=True)
        self.release()


def claim(path: Path, lock: Callable[[Path], F]) -> F | None:
    """None if another run holds the file, or has just finished with it."""
    with writing_to(path.parent), suppress(TimeoutError):
        file = lock(path)
        if path.exists():
            return file
        file.forget()
    return None


@dataclass
class Credentials:
    """What it takes to sign in to a created account again, and so to delete it."""

    server: str
    handle: str
    password: str = field(repr=False)
    email: str | None = None
    # Unknown until the server answers, as the file is written before the request is sent.
    did: str | None = None
    # Never put through lifecycle steps, so a later run can use it.
    reusable: bool = False


class AccountFile(LockedFile):
    """The record of an account that was created and not yet deleted."""

    def __init__(self, credentials: Credentials, path: Path) -> None:
        super().__init__(path)
        self.credentials = credentials
        # Once the run is signed in to it.
        self.account: Account | None = None
        # From when its signup counts as unanswered, and so as one that may still go through.
        self.lost_at = math.inf

    @classmethod
    def create(cls, folder: Path, credentials: Credentials) -> "AccountFile":
        with writing_to(folder):
            created = cls(credentials, folder / f"{secrets.token_hex(8)}.json")
            try:
                created._write()
            except OSError:
                created.forget()
                raise
        return created

    def save(self) -> None:
        """On a full disk the older version stays, and this run still has the newer."""
        if account := self.account:
            kept = self.credentials
            kept.handle, kept.password, kept.email = account.handle, account.password, account.email
        with suppress(OSError):
            self._write()

    def _write(self) -> None:
        draft = self.path.with_suffix(".draft")
        with open(draft, "w", opener=private) as file:
            json.dump({"format": FORMAT, **asdict(self.credentials)}, file, indent=2)
        draft.replace(self.path)


def read_all(folder: Path) -> tuple[dict[Path, Credentials], list[str]]:
    """The accounts on record, and a sentence about each file that cannot be used."""
    stored, unusable = {}, []
    for path in sorted(folder.glob("*.json")):
        try:
            fields = json.loads(path.read_bytes())
            if fields.pop("format") != FORMAT:
                raise ValueError("a later version of atcontract wrote it")
            stored[path] = Credentials(**fields)
        except FileNotFoundError:
            continue
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as problem:
            unusable.append(f"{path} is not a usable account file, and was passed over: {problem}")
    return stored, unusable


def claim_all(folder: Path, server: str, *, reusable_only: bool = False) -> Iterator[AccountFile]:
    """Lock and yield, one at a time, the server's accounts that no other run is using."""
    for path, credentials in read_all(folder)[0].items():
        wanted = credentials.server == server and (credentials.reusable or not reusable_only)
        if wanted and (file := claim(path, partial(AccountFile, credentials))):
            yield file
