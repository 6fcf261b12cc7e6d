"""The local stack: a PLC directory, the reference PDS, and sinks for all that they send."""

import secrets
import socket
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from atcontract.client.hosting import listening
from atcontract.client.mail import mail_sink
from atcontract.local import provision
from atcontract.local.background import Background
from atcontract.local.names import name_server
from atcontract.local.process import running
from atcontract.local.publishing import publish
from atcontract.local.seed import invite_code, seed
from atcontract.local.upstream import StandInService

NODE_FILES = Path(__file__).parent / "node"

# The reference refuses .test, .example, example.com and their like as client ids or handles.
# This domain is held by IANA for examples too, and nothing under it is ever looked up.
SITE_HOST = "site.example.edu"
LEXICON_AUTHORITY = f"did:web:lexicons.{SITE_HOST}"
_OTHER_HANDLES = ".other.example.edu"


@contextmanager
def reserved_port() -> Iterator[int]:
    """A TCP port that stays free for the block, though nothing listens on it yet.

    It is below those that systems hand out, and holding the same UDP port keeps other stacks off.
    """
    with socket.socket(type=socket.SOCK_DGRAM) as claim:
        while True:
            address = "127.0.0.1", 20_000 + secrets.randbelow(12_000)
            with suppress(OSError):
                socket.create_server(address).close()
                claim.bind(address)
                break
        yield address[1]


@dataclass(kw_only=True)
class LocalStack:
    """A real PDS on loopback, for the length of a `with` block.

    Inside it, `url` is the server, `account` its seeded account, and `options()` the keyword
    options for a run against it. A port of 0 means any free one.
    """

    second_pds: bool = False
    invites: bool = False
    appview: bool = False
    rate_limits: bool = False
    settings: Mapping[str, str] = field(default_factory=dict, repr=False)
    """More `PDS_*` variables for the first PDS. They win over the stack's own."""
    lexicons: Sequence[Any] = field(default=(), repr=False)
    """Lexicon documents to publish, so that the PDS resolves an app's permission sets."""
    port: int = 0
    public_port: int | None = None
    """The port that the PDS advertises, when a proxy stands in front of it."""
    plc_port: int = 0
    smtp_port: int = 0
    packages: Path = NODE_FILES
    """The folder whose npm lockfile names the release to run."""
    preload: Sequence[Path] = ()
    """Modules that Node imports before the server."""

    def __enter__(self) -> Self:
        node, packages = provision.node(), provision.packages(self.packages)
        with ExitStack() as held:
            scratch = tempfile.TemporaryDirectory(prefix="atcontract-", ignore_cleanup_errors=True)
            self.folder = Path(held.enter_context(scratch))
            background = held.enter_context(Background())
            self._site_port = held.enter_context(reserved_port())
            self._start_sinks(background)
            servers = self._servers()
            preload = [f"--import={path.as_uri()}" for path in self.preload]
            config = {
                "folder": str(self.folder),
                "packages": str(packages),
                "dnsServer": self._names.address,
                "siteHost": SITE_HOST,
                "sitePort": self._site_port,
                "plcPort": self.plc_port,
                "servers": servers,
            }
            # Nothing is inherited: a stray proxy or PDS variable could point off the machine.
            env = {"NODE_COMPILE_CACHE": str(packages / "compiled")}
            command: list[str | Path] = [node, *preload, NODE_FILES / "launch.mjs"]
            ports = held.enter_context(running(command, config, env, self.folder / "node.log"))
            self._populate(background, ports, servers[0]["settings"])
            if self.lexicons:
                handle = f"app-lexicons.{self.account.handle.partition('.')[2]}"
                work = publish(self.direct_url, handle, self.invite_code, self.lexicons)
                self._names.records = background.run(work)
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def options(self) -> dict[str, Any]:
        options = {
            "plc_url": self.plc_url,
            "admin_password": self.admin_password,
            "invite_code": self.invite_code,
            "mailbox": self._mailbox,
            "fixture_url": f"https://{SITE_HOST}",
            "fixture_listen": f"127.0.0.1:{self._site_port}",
            "dns_server": self._names.address,
            "other": self.other_url,
            "other_admin_password": self.other_url and self._other_admin_password,
            "lexicon_authority": None if self.lexicons else LEXICON_AUTHORITY,
            "local": True,
        }
        return {name: value for name, value in options.items() if value}

    def _start_sinks(self, background: Background) -> None:
        mail, upstream = background.enter(mail_sink(port=self.smtp_port)), StandInService()
        self.smtp_url = f"smtp://127.0.0.1:{mail.port}"
        self.reports = upstream.reports
        self._mailbox = f"http://127.0.0.1:{background.enter(listening(mail.answer))}"
        # The PDS takes service addresses by name only.
        self._upstream = f"http://localhost:{background.enter(listening(upstream.answer))}"
        self._names = background.enter(name_server(SITE_HOST, self._site_port))

    def _servers(self) -> list[dict[str, Any]]:
        first = self._common_settings("pds") | {
            "PDS_SERVICE_HANDLE_DOMAINS": ".test",
            "PDS_INVITE_REQUIRED": str(self.invites).lower(),
            "PDS_RATE_LIMITS_ENABLED": str(self.rate_limits).lower(),
        }
        appview = {
            "PDS_BSKY_APP_VIEW_URL": self._upstream,
            "PDS_BSKY_APP_VIEW_DID": "did:web:appview.test",
        }
        if self.appview:
            first |= appview
        first |= self.settings
        self.admin_password = first["PDS_ADMIN_PASSWORD"]
        servers = [{"port": self.port, "publicPort": self.public_port, "settings": first}]
        if self.second_pds:
            second = self._common_settings("other") | {"PDS_SERVICE_HANDLE_DOMAINS": _OTHER_HANDLES}
            # Without one, the reference keeps no preferences for a migration to carry.
            second |= appview
            self._other_admin_password = second["PDS_ADMIN_PASSWORD"]
            servers.append({"port": 0, "settings": second})
        return servers

    def _common_settings(self, name: str) -> dict[str, str]:
        data = self.folder / name
        data.mkdir()
        return {
            "PDS_HOSTNAME": "localhost",
            "PDS_DEV_MODE": "true",  # plain HTTP is refused without it
            "PDS_DATA_DIRECTORY": str(data),
            "PDS_BLOBSTORE_DISK_LOCATION": str(data / "blobs"),
            "PDS_JWT_SECRET": secrets.token_hex(),
            "PDS_ADMIN_PASSWORD": secrets.token_hex(16),
            "PDS_PLC_ROTATION_KEY_K256_PRIVATE_KEY_HEX": secrets.token_hex(32),
            "PDS_INVITE_REQUIRED": "false",
            "PDS_EMAIL_SMTP_URL": self.smtp_url,
            "PDS_EMAIL_FROM_ADDRESS": "pds@example.test",
            "PDS_MODERATION_EMAIL_SMTP_URL": self.smtp_url,
            "PDS_MODERATION_EMAIL_ADDRESS": "moderation@example.test",
            "PDS_REPORT_SERVICE_URL": self._upstream,
            "PDS_REPORT_SERVICE_DID": "did:web:reports.test",
            # With this set, the PDS asks one DID for every lexicon. Without it, it asks DNS.
            **({} if self.lexicons else {"PDS_LEXICON_AUTHORITY_DID": LEXICON_AUTHORITY}),
        }

    def _populate(self, background: Background, ports: Any, settings: Mapping[str, str]) -> None:
        port, *others = ports["servers"]
        self.url = f"http://localhost:{self.public_port or port}"
        self.direct_url = f"http://127.0.0.1:{port}"
        self.plc_url = f"http://localhost:{ports['plc']}"
        self.other_url = f"http://localhost:{others[0]}" if others else None
        domains = settings["PDS_SERVICE_HANDLE_DOMAINS"].split(",")
        self._names.handle_domains = dict.fromkeys(domains, self.public_port or port)
        if others:
            self._names.handle_domains[_OTHER_HANDLES] = others[0]
        self.invite_code: str | None = None
        if settings["PDS_INVITE_REQUIRED"] != "false":
            self.invite_code = background.run(invite_code(self.direct_url, self.admin_password))
        self.account = background.run(seed(self.direct_url, f"alice{domains[0]}", self.invite_code))
