"""Loads a profile, by a built-in name or from a file."""

from importlib.resources import files
from pathlib import Path

from atcontract.results.report import Waiver
from atcontract.runner.profile import Profile
from atcontract.settings import FilePath
from atcontract.toml_files import read_toml


def built_in() -> dict[str, Path]:
    folder = Path(str(files("atcontract.profiles")))
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_profile(name_or_file: FilePath) -> Profile:
    known = built_in()
    path = known.get(str(name_or_file)) or Path(name_or_file).expanduser()
    file = read_toml(
        path, "the profile", if_absent=f"; give a TOML file or one of: {', '.join(known)}"
    )
    if str(name_or_file) not in known:
        # Tests hold the built-in ones to the format, which spares most runs 60 ms of pydantic.
        from atcontract.profile_files.format import require_format

        require_format(file, path)
    return Profile(
        path.stem,
        file.get("description", ""),
        frozenset(file.get("serves", ())),
        [Waiver(**table) for table in file.get("waiver", ())],
        frozenset(file.get("judged", ())),
    )
