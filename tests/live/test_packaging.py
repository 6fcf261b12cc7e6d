"""The product as users install it: away from the checkout, with only what it declares."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path
from zipfile import ZipFile

import pytest
from build import ProjectBuilder
from build.env import DefaultIsolatedEnv
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]

# They share their installs, so under xdist they should share a process too.
pytestmark = pytest.mark.xdist_group("packaging")


def run(*command, status=0, **details):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **details)
    if done.returncode != status:
        pytest.fail(f"{command} exited {done.returncode}:\n{done.stdout[-3000:]}\n{done.stderr}")
    return done


def needed_by(requirements, extras=()):
    """The distributions of this environment that the requirements lead to."""
    found, seen = {}, set()
    pending = [(text, extras) for text in requirements]
    for text, asked in pending:
        wanted = Requirement(text)
        if wanted.marker and not any(wanted.marker.evaluate({"extra": e}) for e in ("", *asked)):
            continue
        if text not in seen:
            seen.add(text)
            held = metadata.distribution(wanted.name)
            found[held.name] = held
            pending += [(each, wanted.extras) for each in held.requires or ()]
    return found.values()


class Install:
    """A virtual environment with the wheel, and links to the dependencies that it declares."""

    def __init__(self, folder, wheel, extras=(), also=()):
        venv.create(folder, symlinks=True)
        self.folder = folder
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
        [ours] = metadata.distributions(path=[str(wheel)])
        for held in needed_by([*ours.requires, *also], extras):
            for name in {file.parts[0] for file in held.files} - {"..", "__pycache__"}:
                (self.packages / name).symlink_to(held.locate_file(name))
        # With no index, pip fails unless the links satisfy every requirement.
        pip = sys.executable, "-m", "pip", "--python", folder / "bin" / "python"
        wanted = f"{wheel}[{','.join(extras)}]" if extras else wheel
        run(*pip, "install", "--no-compile", "--no-index", wanted)

    def run(self, program, *arguments, cwd=None, status=0, **variables):
        """With nothing on the path but the environment itself, and so no Node."""
        ours = ("ATCONTRACT_", "PYTEST_", "PYTHON")
        env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        env |= {"PATH": str(self.folder / "bin"), **variables}
        command = self.folder / "bin" / program, *arguments
        return run(*command, cwd=cwd or self.folder, env=env, status=status)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The working tree, as a clone would have it."""
    folder = tmp_path_factory.mktemp("source")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


@pytest.fixture(scope="module")
def wheels(source, tmp_path_factory):
    """One built from the sdist, as for a release, and one from the clone, as by `pip install .`"""
    folder = tmp_path_factory.mktemp("dist")
    with DefaultIsolatedEnv() as tools:

        def build(kind, tree, out):
            builder = ProjectBuilder.from_isolated_env(tools, tree)
            return Path(builder.build(kind, folder / out))

        tools.install(ProjectBuilder(source).build_system_requires)
        shutil.unpack_archive(build("sdist", source, "release"), folder / "unpacked")
        [unpacked] = (folder / "unpacked").iterdir()
        return build("wheel", unpacked, "release"), build("wheel", source, "clone")


@pytest.fixture(scope="module")
def bare(wheels, tmp_path_factory):
    install = Install(tmp_path_factory.mktemp("bare"), wheels[0])
    where = install.run("python", "-c", "import atcontract.runner as r; print(r.__file__)")
    assert Path(where.stdout.strip()).is_relative_to(install.packages)
    return install


def test_a_clone_installs_the_same_files_as_a_release(wheels):
    def contents(wheel):
        with ZipFile(wheel) as archive:
            return {each.filename: each.CRC for each in archive.infolist()}

    assert contents(wheels[0]) == contents(wheels[1])


def test_check_needs_no_extra(bare, rig, tmp_path):
    options = "--profile", "reference-pds", "--plc-url", rig.stack.plc_url
    page, document = tmp_path / "report.html", tmp_path / "report.json"
    bare.run("atcontract", "check", rig.url, *options, "--report", page, "--report", document)
    results = json.loads(document.read_bytes())["results"]
    passed = {result["id"] for result in results if result["verdict"] == "pass"}
    assert "contract.com.atproto.server.describeServer" in passed
    assert page.stat().st_size


def test_diff_needs_no_extra(bare, tmp_path):
    old = ROOT / "examples" / "bookclub" / "lexicons"
    new = shutil.copytree(old, tmp_path / "new")
    (new / "reading.json").write_text((old / "reading.json").read_text().replace('"uri"', '"did"'))
    done = bare.run("atcontract", "diff", old, new, status=1)
    assert "com.example.bookclub.reading" in done.stdout


def test_a_missing_extra_is_named(bare, tmp_path):
    # An empty cache, as on a machine that never ran the local server.
    nowhere = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    local = bare.run("atcontract", "check", "--local", status=2, **nowhere)
    assert "`local` extra" in local.stderr
    folders = "--lexicons", ROOT / "lexicons", "--out", tmp_path / "out"
    generate = bare.run("atcontract", "generate", *folders, status=2)
    assert "`generate` extra" in generate.stderr
    assert "Traceback" not in local.stderr + generate.stderr


def test_the_example_app_passes_twice(source, wheels, tmp_path):
    install = Install(tmp_path / "venv", wheels[0], ["generate", "local"], also=["pytest"])
    app = shutil.copytree(source / "examples" / "bookclub", tmp_path / "app")
    install.run("atcontract", "generate", "--lexicons", "lexicons", "--out", "schemas", cwd=app)

    def outcomes():
        done = install.run("python", "-Pm", "pytest", "-rA", "-Werror", cwd=app, PATH=os.defpath)
        return [line for line in done.stdout.splitlines() if line.startswith("PASSED")]

    first = outcomes()
    assert len(first) == 4
    assert outcomes() == first
