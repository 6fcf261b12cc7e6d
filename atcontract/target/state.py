"""The private record of accounts that were created and not yet deleted: one file each."""

import json
import os
import secrets
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from atcontract.protocol.errors import InputError

FORMAT = 1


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


def state_folder(override: str | os.PathLike[str] | None) -> Path:
    return Path(override or user_state_path("atcontract")) / "accounts"


class AccountFile:
    """An account's file, locked so that two runs never share the account."""

    def __init__(self, path: Path, credentials: Credentials, lock: FileLock) -> None:
        self.path = path
        self.credentials = credentials
        self._lock = lock

    @classmethod
    def create(cls, folder: Path, credentials: Credentials) -> "AccountFile":
        path = folder / f"{secrets.token_hex(8)}.json"
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            entry = cls(path, credentials, _locked(path))
            entry.save()
        except OSError as problem:
            raise InputError(
                f"cannot keep account credentials in {folder} ({problem.strerror}); "
                "name a writable folder with --state-dir"
            ) from None
        return entry

    def save(self) -> None:
        draft = self.path.with_suffix(".draft")
        with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            json.dump({"format": FORMAT, **asdict(self.credentials)}, file, indent=2)
        draft.replace(self.path)

    def release(self) -> None:
        self._lock.release()

    def forget(self) -> None:
        self.path.unlink(missing_ok=True)
        self.release()
        Path(self._lock.lock_file).unlink(missing_ok=True)


def _locked(path: Path) -> FileLock:
    lock = FileLock(path.with_suffix(".lock"), blocking=False, thread_local=False)
    lock.acquire()
    return lock


def read_all(folder: Path) -> Iterator[tuple[Path, Credentials]]:
    for path in sorted(folder.glob("*.json")):
        try:
            fields = json.loads(path.read_bytes())
            if fields.pop("format") != FORMAT:
                raise ValueError("a later version of atcontract wrote it")
            yield path, Credentials(**fields)
        except FileNotFoundError:
            continue
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as problem:
            raise InputError(f"{path} is not a usable account file: {problem}") from None


def claim_all(folder: Path, server: str, *, reusable_only: bool = False) -> Iterator[AccountFile]:
    """Lock and yield, one at a time, the server's accounts that no other run is using."""
    for path, credentials in read_all(folder):
        if credentials.server == server and (credentials.reusable or not reusable_only):
            try:
                entry = AccountFile(path, credentials, _locked(path))
            except Timeout:
                continue
            if path.exists():
                yield entry
            else:
                entry.forget()
