"""Everything a run can be told. The command line's options are made from these fields."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from os import PathLike
from typing import Any, TypeVar

from atcontract.protocol.errors import InputError
from atcontract.runner.modes import MODES, Mode

T = TypeVar("T")
FilePath = str | PathLike[str]


def _option(default: T, metavar: str | None, help: str, flag: str | None = None) -> T:
    return field(default=default, metadata={"metavar": metavar, "help": help, "flag": flag})


def _secret() -> Any:
    """Read from the environment only, since command lines end up in logs and process lists."""
    return field(default=None, repr=False, metadata={"secret": True})


@dataclass(frozen=True)
class Settings:
    # A URL, hostname, handle or DID. None with `local`.
    target: str | None = None
    _: KW_ONLY
    local: bool = _option(False, None, "Start the reference server on loopback and check it.")
    mode: Mode = _option("readonly", "|".join(MODES), "What the run may do.")
    only: Sequence[str] = _option((), "PREFIX|REQUIREMENT", "Run only these checks.")
    skip: Sequence[str] = _option((), "PREFIX", "Leave these checks out.")
    profile: FilePath | None = _option(None, "NAME|FILE", "Apply a server's declared divergences.")
    strict: bool = _option(False, None, "Fail on warnings and stale waivers too.")
    plc_url: str | None = _option(None, "URL", "The PLC directory that the server uses.")

    identifier: str | None = _secret()
    password: str | None = _secret()
    # One code, or several separated by commas.
    invite_code: str | None = _secret()
    admin_password: str | None = _secret()
    other_invite_code: str | None = _secret()
    other_admin_password: str | None = _secret()
    oracle_invite_code: str | None = _secret()
    oracle_admin_password: str | None = _secret()
    handle_domain: str | None = _option(None, "DOMAIN", "The domain for new accounts' handles.")
    email: str | None = _option(None, "ADDRESS", "New accounts get plus-addressed forms of this.")
    disposable_account: bool = _option(False, None, "Let checks damage the supplied account.")
    yes: bool = _option(False, None, "Create accounts on a remote server without asking.")
    allow_load: bool = _option(False, None, "Also send bursts and oversized bodies.")
    allow_slow: bool = _option(False, None, "Also wait minutes for tokens and nonces to expire.")
    state_dir: FilePath | None = _option(None, "DIR", "Where undeleted accounts are recorded.")

    token: str | None = field(
        default=None,
        repr=False,
        metadata={"metavar": "TOKEN", "help": "A bearer token that you already have."},
    )
    token_scopes: str | None = _option(None, "SCOPES", "The scopes that the token was granted.")
    interactive: bool = _option(False, None, "Sign in to OAuth in your own browser.")
    auth_server: str | None = _option(None, "URL", "Trust this authorization server's origin.")

    mailbox: str | None = _option(None, "URL", "smtp://HOST:PORT to receive the server's mail.")
    fixture_url: str | None = _option(None, "URL", "Where the server reaches the run's own site.")
    fixture_listen: str | None = _option(None, "HOST:PORT", "Where that site listens.")
    lexicon_authority: str | None = _option(None, "DID", "The did:web that the server trusts.")
    other: str | None = _option(None, "URL", "A second server, for migration.")
    upstream: str | None = _option(None, "URL", "A relay that should know this server.")
    oracle: str | None = _option(None, "URL|local", "Compare with a live reference server.")

    interop: FilePath | None = _option(None, "DIR", "The interop test vectors.")
    lexicons: FilePath | None = _option(None, "DIR", "Check these lexicons instead of the pin.")
    notes: FilePath | None = _option(None, "FILE", "Endpoint notes for --lexicons.")
    check_files: Sequence[FilePath] = _option((), "FILE", "Add your own checks.", "--checks")

    wait: float = _option(0.0, "SECONDS", "Wait this long for the server to start.")
    timeout: float = _option(15.0, "SECONDS", "The limit for one request or awaited event.")
    max_time: float = _option(900.0, "SECONDS", "The limit for the whole run.")
    idle_window: float = _option(1.0, "SECONDS", "How long a stream must be quiet to be idle.")
    concurrency: int = _option(16, "N", "Requests in flight at once.")
    seed: int = _option(0, "N", "Seeds the randomised checks.")
    headers: Sequence[str] = field(
        default=(),
        repr=False,
        metadata={"metavar": "'NAME: VALUE'", "help": "Send to the target.", "flag": "--header"},
    )
    ca_file: FilePath | None = _option(None, "FILE", "Also trust these certificate authorities.")
    proxy: str | None = _option(None, "URL", "An HTTP proxy.")
    dns_server: str | None = _option(None, "ADDRESS[:PORT]", "Resolve names with this server.")
    connect_to: Sequence[str] = _option((), "HOST:PORT=ADDRESS:PORT", "Dial another address.")

    def __post_init__(self) -> None:
        for name in ("only", "skip", "check_files", "headers", "connect_to"):
            if isinstance(value := getattr(self, name), str | PathLike):
                object.__setattr__(self, name, (value,))
        if self.mode not in MODES:
            raise InputError(f"the mode is one of {', '.join(MODES)}, not {self.mode!r}")
        if not self.target and not self.local:
            raise InputError("name a server, handle or DID to check, or use --local")
        if bool(self.identifier) != bool(self.password) and self.mode != "readonly":
            raise InputError("set both ATCONTRACT_IDENTIFIER and ATCONTRACT_PASSWORD, or neither")
        if self.notes and not self.lexicons:
            raise InputError("--notes describes the endpoints of --lexicons; give that too")
        for name in ("timeout", "max_time", "idle_window", "concurrency"):
            if not getattr(self, name) > 0:
                raise InputError(f"{spelling(name)} must be above zero")

    @property
    def secrets(self) -> list[str]:
        admins = (self.admin_password, self.other_admin_password, self.oracle_admin_password)
        invites = (self.invite_code, self.other_invite_code, self.oracle_invite_code)
        codes = [code for given in invites for code in split_codes(given)]
        return [*filter(None, (self.password, self.token, *admins)), *codes]


def split_codes(codes: str | None) -> list[str]:
    return (codes or "").replace(",", " ").split()


def variable(name: str) -> str:
    return f"ATCONTRACT_{name.upper()}"


METADATA: Mapping[str, Mapping[str, Any]] = {each.name: each.metadata for each in fields(Settings)}


def spelling(name: str) -> str:
    """How a user of the command line gives a setting."""
    if METADATA[name].get("secret"):
        return variable(name)
    return METADATA[name].get("flag") or f"--{name.replace('_', '-')}"
