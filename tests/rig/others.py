"""Real servers other than the current reference."""

import secrets
import subprocess
import sys
import tempfile
import venv
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from atcontract.local import LocalStack, provision
from atcontract.local.background import Background
from atcontract.local.process import running
from atcontract.local.seed import SeededAccount, write_notes

_OLD_PDS = Path(__file__).with_name("old_pds")
_ARROBA = Path(__file__).with_name("arroba_server")


def old_reference(**stack_options):
    """@atproto/pds 0.4.79: the reference as it was before Sync 1.1."""
    return LocalStack(packages=_OLD_PDS, **stack_options)


@dataclass(frozen=True)
class Arroba:
    url: str
    account: SeededAccount

    def options(self):
        return {"identifier": self.account.handle, "password": self.account.password}


def _arroba_python():
    lockfile = _ARROBA / "requirements.txt"

    def install(folder):
        venv.create(folder, symlinks=True, with_pip=True)
        pip = [folder / "bin" / "python", "-m", "pip", "--disable-pip-version-check"]
        subprocess.run([*pip, "install", "--quiet", "--no-deps", "-r", lockfile], check=True)

    name = f"arroba-{sys.implementation.cache_tag}-{provision.digest(lockfile)}"
    return provision.installed(name, "arroba", install) / "bin" / "python"


@contextmanager
def arroba():
    """arroba 3.1, with its one account seeded. It has no signup, blobs or OAuth."""
    handle, password, token = "alice.test", secrets.token_hex(), secrets.token_hex()
    config = {"handle": handle, "password": password, "token": token}
    command = [_arroba_python(), _ARROBA / "launch.py"]
    # Keeps Google's client libraries from looking for a cloud metadata server.
    env = {"NO_GCE_CHECK": "true"}
    with (
        tempfile.TemporaryDirectory() as folder,
        running(command, config, env, Path(folder, "log")) as ready,
    ):
        url = f"http://localhost:{ready['port']}"
        with Background() as background:
            background.run(write_notes(url, ready["did"], f"Bearer {token}"))
        yield Arroba(url, SeededAccount(ready["did"], handle, "", password))
