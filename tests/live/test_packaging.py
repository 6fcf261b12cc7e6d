"""The product as users install it: away from the checkout, with only what it declares."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# They share their installs, so under xdist they should share a process too.
pytestmark = pytest.mark.xdist_group("packaging")


def run(*command, status=0, **details):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **details)
    if done.returncode != status:
        pytest.fail(f"{command} exited {done.returncode}:\n{done.stdout[-3000:]}\n{done.stderr}")
    return done


class Install:
    """A virtual environment. It takes the dependencies that it finds in `base` as given."""

    def __init__(self, folder, *arguments, base=None):
        venv.create(folder, symlinks=True)
        self.folder = folder
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
        if base:
            (self.packages / "base.pth").write_text(str(base.packages))
        self.add(*arguments)

    def add(self, *arguments):
        pip = sys.executable, "-m", "pip", "--python", self.folder / "bin" / "python"
        run(*pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", *arguments)

    def run(self, program, *arguments, cwd=None, status=0, **variables):
        """With nothing on the path but the environment itself, and so no Node."""
        ours = ("ATCONTRACT_", "PYTEST_", "PYTHON")
        env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        env |= {"PATH": str(self.folder / "bin"), **variables}
        command = self.folder / "bin" / program, *arguments
        return run(*command, cwd=cwd or self.folder, env=env, status=status)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the working tree, as a clone would have it."""
    folder = tmp_path_factory.mktemp("source")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.com"
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=Snapshot"]):
        run(*git, *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    # With no format named, this makes the sdist and then the wheel from it.
    run(sys.executable, "-m", "build", "--outdir", folder, source, cwd=folder)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return Install(tmp_path_factory.mktemp("wheel"), wheel)


@pytest.fixture(scope="module")
def from_git(source, from_wheel, tmp_path_factory):
    arguments = "--ignore-installed", "--no-deps", f"git+{source.as_uri()}"
    return Install(tmp_path_factory.mktemp("git"), *arguments, base=from_wheel)


@pytest.fixture(params=["from_wheel", "from_git"])
def bare(request):
    install = request.getfixturevalue(request.param)
    where = install.run("python", "-c", "import atcontract.runner as r; print(r.__file__)")
    assert Path(where.stdout.strip()).is_relative_to(install.packages)
    return install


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


def test_the_example_app_passes_twice(source, wheel, from_wheel, tmp_path):
    install = Install(tmp_path / "venv", "--ignore-installed", "--no-deps", wheel, base=from_wheel)
    install.add(f"{wheel}[generate,local]", "pytest")
    app = shutil.copytree(source / "examples" / "bookclub", tmp_path / "app")
    install.run("atcontract", "generate", "--lexicons", "lexicons", "--out", "schemas", cwd=app)

    def outcomes():
        done = install.run("pytest", "-rA", "-Werror", cwd=app, PATH=os.defpath)
        return [line for line in done.stdout.splitlines() if line.startswith("PASSED")]

    first = outcomes()
    assert len(first) == 4
    assert outcomes() == first
