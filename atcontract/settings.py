"""Everything a run can be told. The command line's options are made from these fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from atcontract.protocol.errors import InputError
from atcontract.target.settings import FilePath as FilePath
from atcontract.target.settings import (
    TargetSettings,
    as_origin,
    as_sequence,
    option,
    require_positive,
)
from atcontract.target.settings import variable as variable


@dataclass(frozen=True, kw_only=True)
class Settings(TargetSettings):
    """A target's settings, and those that choose, steer and judge the checks."""

    only: Sequence[str] = option((), "PREFIX|REQUIREMENT", "Run only these checks.")
    skip: Sequence[str] = option((), "PREFIX", "Leave these checks out.")
    profile: FilePath | None = option(None, "NAME|FILE", "Accept a server's known findings.")
    strict: bool = option(False, None, "Fail on warnings and stale waivers too.")
    allow_load: bool = option(False, None, "Also send bursts and oversized bodies.")
    allow_slow: bool = option(False, None, "Also wait minutes for expiries and timeouts.")

    token_scopes: str | None = option(None, "SCOPES", "The scopes that the token was granted.")
    interactive: bool = option(False, None, "Sign in to OAuth in your own browser.")
    fixture_url: str | None = option(None, "URL", "A public address for --fixture-listen.")
    fixture_listen: str | None = option(
        None, "HOST:PORT", "Where to serve what the server has to fetch."
    )
    lexicon_authority: str | None = option(
        None, "DID", "The did:web where the server finds all lexicons."
    )

    interop: FilePath | None = option(None, "DIR", "The interop test vectors.")
    lexicons: Sequence[FilePath] = option((), "DIR", "Check a service against these instead.")
    exclude: Sequence[str] = option((), "PATTERN", "Leave these files or NSIDs out of --lexicons.")
    notes: FilePath | None = option(None, "FILE", "Endpoint notes for --lexicons.")
    check_files: Sequence[FilePath] = option((), "FILE", "Add your own checks.", "--checks")

    max_time: float = option(900.0, "SECONDS", "The limit for the whole run.")
    idle_window: float = option(
        0.05, "SECONDS", "The least quiet that makes a stream idle. A slow link gets longer."
    )
    quiet_time: float = option(75.0, "SECONDS", "The silence that the firehose has to outlast.")
    seed: int = option(0, "N", "Seeds the randomised checks.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.notes and not self.lexicons:
            raise InputError("--notes describes the endpoints of --lexicons; give that too")
        if self.exclude and not self.lexicons:
            raise InputError("--exclude leaves files out of --lexicons; for checks, use --skip")
        require_positive(
            max_time=self.max_time, idle_window=self.idle_window, quiet_time=self.quiet_time
        )
        self._normalise(
            only=as_sequence(self.only),
            skip=as_sequence(self.skip),
            lexicons=as_sequence(self.lexicons or ()),
            exclude=as_sequence(self.exclude),
            check_files=as_sequence(self.check_files),
            fixture_url=as_origin(self.fixture_url, "--fixture-url"),
        )

    @property
    def must_be_pds(self) -> bool:
        return not self.lexicons


METADATA: Mapping[str, Mapping[str, Any]] = {each.name: each.metadata for each in fields(Settings)}


def spelling(name: str) -> str:
    """How a user of the command line gives a setting."""
    if METADATA[name].get("secret"):
        return variable(name)
    return METADATA[name].get("flag") or f"--{name.replace('_', '-')}"
