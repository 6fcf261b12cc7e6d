"""How to reach a server, and what may be done to it. Each field is a command-line option too."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from atcontract.protocol.errors import InputError
from atcontract.target.modes import MODES, Mode

# `--help` reads these fields, and the client would triple its time. So functions import it.
if TYPE_CHECKING:
    from atcontract.client.network import Network

T = TypeVar("T")
FilePath = str | PathLike[str]
NO_LOGINS: dict[str, Any] = dict.fromkeys(
    ("identifier", "password", "second_identifier", "second_password")
)
NO_SIGNUP_ACCESS: dict[str, Any] = dict.fromkeys(
    ("invite_code", "admin_identifier", "admin_password")
)


def option(
    default: T, metavar: str | None, help: str, flag: str | None = None, *, shown: bool = True
) -> T:
    metadata = {"metavar": metavar, "help": help, "flag": flag}
    return field(default=default, repr=shown, metadata=metadata)


def _secret() -> Any:
    """Read from the environment only, since command lines end up in logs and process lists."""
    return field(default=None, repr=False, metadata={"secret": True})


def variable(name: str) -> str:
    return f"ATCONTRACT_{name.upper()}"


@dataclass(frozen=True)
class Login:
    """How to sign in to an account that the user supplies."""

    identifier: str
    password: str = field(repr=False)
    # How the names of the two variables start, for naming them in a remedy.
    variables: str = variable("")


@dataclass(frozen=True)
class SignupAccess:
    """What lets a run create accounts on one server, and delete them."""

    invite_code: str | None = field(repr=False)
    admin_password: str | None = field(repr=False)
    # How the names of the two variables start, for naming them in a remedy.
    variables: str = variable("")
    # Where the administrator is an account, its handle or DID. The password is then its own.
    admin_identifier: str | None = None

    @property
    def invite_codes(self) -> list[str]:
        return (self.invite_code or "").replace(",", " ").split()


@dataclass(frozen=True)
class TargetSettings:
    """What `open_target` takes. Every address but `target` is an origin once this exists."""

    # A URL, hostname, handle or DID. None with `local`.
    target: str | None = None
    _: KW_ONLY
    local: bool = option(False, None, "Start the reference server on loopback and check it.")
    mode: Mode = option("readonly", "|".join(MODES), "What the run may do.")
    plc_url: str | None = option(None, "URL", "The PLC directory that the server uses.")

    identifier: str | None = _secret()
    password: str | None = _secret()
    # For the checks that need two accounts, on a server where the run can create none.
    second_identifier: str | None = _secret()
    second_password: str | None = _secret()
    # One code, or several separated by commas.
    invite_code: str | None = _secret()
    admin_password: str | None = _secret()
    # Where the administrator is an account: whose password `admin_password` is.
    admin_identifier: str | None = _secret()
    other_invite_code: str | None = _secret()
    other_admin_password: str | None = _secret()
    other_admin_identifier: str | None = _secret()
    oracle_invite_code: str | None = _secret()
    oracle_admin_password: str | None = _secret()
    token: str | None = option(None, "TOKEN", "A bearer token that you already have.", shown=False)

    handle_domain: str | None = option(None, "DOMAIN", "The domain for new accounts' handles.")
    email: str | None = option(None, "ADDRESS", "New accounts get plus-addressed forms of this.")
    disposable_account: bool = option(False, None, "Let checks damage the supplied account.")
    yes: bool = option(False, None, "Create accounts, and so public DIDs, without asking.")
    max_accounts: int = option(5, "N", "The most accounts to create with a public directory.")
    state_dir: FilePath | None = option(None, "DIR", "Where a run lists what it has made.")
    mailbox: str | None = option(None, "URL", "smtp://HOST:PORT to receive the server's mail.")

    auth_server: str | None = option(None, "URL", "Trust this authorization server's origin.")
    other: str | None = option(None, "URL", "A second server, for migration.")
    upstream: str | None = option(None, "URL", "A relay that should know this server.")
    oracle: str | None = option(None, "URL|local", "Compare with a live reference server.")
    # Whether the run started the oracle, with a directory of its own.
    started_oracle: bool = False

    wait: float = option(0.0, "SECONDS", "Wait this long for the server to start.")
    timeout: float = option(15.0, "SECONDS", "The limit for one request or awaited event.")
    concurrency: int = option(16, "N", "Requests in flight at once.")
    headers: Sequence[str] = option(
        (), "'NAME: VALUE'", "Send to the target.", "--header", shown=False
    )
    ca_file: FilePath | None = option(None, "FILE", "Also trust these certificate authorities.")
    proxy: str | None = option(None, "URL", "An HTTP proxy.")
    dns_server: str | None = option(None, "ADDRESS[:PORT]", "Resolve names with this server.")
    connect_to: Sequence[str] = option((), "HOST:PORT=ADDRESS:PORT", "Dial another address.")

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise InputError(f"the mode is one of {', '.join(MODES)}, not {self.mode!r}")
        if not self.target and not self.local:
            raise InputError("name a server, handle or DID to check, or use --local")
        for start, identifier, password in self._given_logins():
            if bool(identifier) != bool(password) and self.mode != "readonly":
                raise InputError(f"set both {start}IDENTIFIER and {start}PASSWORD, or neither")
        for access in self.access.values():
            if access.admin_identifier and not access.admin_password and self.mode != "readonly":
                start = f"{access.variables}ADMIN_"
                raise InputError(f"set {start}PASSWORD to the password of {start}IDENTIFIER")
        require_positive(
            timeout=self.timeout, concurrency=self.concurrency, max_accounts=self.max_accounts
        )
        local_oracle = (self.oracle or "").strip().lower() == "local"
        self._normalise(
            headers=as_sequence(self.headers),
            connect_to=as_sequence(self.connect_to),
            plc_url=as_origin(self.plc_url, "--plc-url"),
            auth_server=as_origin(self.auth_server, "--auth-server"),
            other=as_origin(self.other, "--other"),
            upstream=as_origin(self.upstream, "--upstream"),
            oracle="local" if local_oracle else as_origin(self.oracle, "the oracle"),
        )

    def _normalise(self, **values: object) -> None:
        for name, value in values.items():
            object.__setattr__(self, name, value)

    @property
    def must_be_pds(self) -> bool:
        return True

    @property
    def named_origins(self) -> list[str]:
        """The other servers that the user gave."""
        given = self.plc_url, self.other, self.upstream, self.auth_server, self.oracle
        return [origin for origin in given if origin and origin != "local"]

    @property
    def logins(self) -> list[Login]:
        from atcontract.target.address import unwrapped

        return [
            Login(unwrapped(identifier).lstrip("@"), password, start)
            for start, identifier, password in self._given_logins()
            if identifier and password
        ]

    def _given_logins(self) -> list[tuple[str, str | None, str | None]]:
        second = variable("second_"), self.second_identifier, self.second_password
        return [(variable(""), self.identifier, self.password), second]

    @property
    def access(self) -> dict[str, SignupAccess]:
        """By the server's part in the run."""
        return {
            "target": SignupAccess(
                self.invite_code, self.admin_password, admin_identifier=self.admin_identifier
            ),
            "other": SignupAccess(
                self.other_invite_code,
                self.other_admin_password,
                variable("other_"),
                self.other_admin_identifier,
            ),
            "oracle": SignupAccess(
                self.oracle_invite_code, self.oracle_admin_password, variable("oracle_")
            ),
        }

    @property
    def secrets(self) -> list[str | None]:
        servers = self.access.values()
        given = (secret for each in servers for secret in (each.admin_password, *each.invite_codes))
        return [self.password, self.second_password, self.token, *given]

    @cached_property
    def network(self) -> "Network":
        from atcontract.client.network import Network, split_address

        routes = _pairs(self.connect_to, "=", "write --connect-to as HOST:PORT=ADDRESS:PORT")
        try:
            for address in (*routes.values(), self.dns_server or "localhost"):
                split_address(address)
        except ValueError:
            raise InputError(f"{address!r} is not of the form ADDRESS:PORT") from None
        proxy = self.proxy
        if proxy:
            proxy = proxy if "://" in proxy else f"http://{proxy}"
            as_origin(proxy, "--proxy")
        return Network(
            timeout=self.timeout,
            concurrency=self.concurrency,
            ca_file=Path(self.ca_file) if self.ca_file else None,
            proxy=proxy,
            headers=_pairs(self.headers, ":", "write --header as 'Name: value'"),
            dns_server=self.dns_server,
            connect_to=routes,
        )


def as_origin(typed: str | None, what: str) -> str | None:
    from atcontract.target.address import server_origin

    return server_origin(typed, what) if typed else None


def as_sequence(given: Sequence[object] | FilePath) -> Sequence[object]:
    """One value may stand where several are taken."""
    return (given,) if isinstance(given, str | PathLike) else given


def require_positive(**numbers: float) -> None:
    for name, number in numbers.items():
        if not number > 0:
            raise InputError(f"--{name.replace('_', '-')} must be above zero")


def _pairs(given: Sequence[str], separator: str, remedy: str) -> dict[str, str]:
    split = [text.partition(separator) for text in given]
    if not all(key.strip() and found and " " not in key.strip() for key, found, _ in split):
        raise InputError(remedy)
    return {key.strip(): value.strip() for key, _, value in split}
