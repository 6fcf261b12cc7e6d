"""The manual's examples run as written, with loopback servers in place of the example hosts."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import urlretrieve

import pytest

from atcontract.handwritten.kit.keys import key_of
from atcontract.profile_files.read import load_profile
from atcontract.settings import variable
from tests.rig.wire import call

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# The start of a command that is not run here, and why or where else.
NOT_RUN = {
    "python3 -m venv": "not ours",
    "pip ": "tests/live/test_packaging.py",
    "make ": "the suite itself runs under make",
    "docker ": "needs a Docker engine",
    "export ": "a placeholder",
    "pytest": "tests/live/test_packaging.py runs the example app",
    "atcontract serve": "it does not end; tests/live/local",
    "atcontract interop fetch": "it clones from GitHub; tests/live/values",
    "atcontract check https://api.example.com": "needs that service; tests/live/contracts",
    "atcontract check alice.example.com --upstream": "needs a relay; tests/live/lifecycle",
    "atcontract probe lag": "needs a relay and an index; tests/live/plugin",
}


def commands(block):
    lines = block.replace("\\\n", " ").splitlines()
    return [line for line in lines if line.strip() and not line.startswith(tuple(NOT_RUN))]


def examples(page):
    """Shell commands in order. Python that starts with an import of ours is a whole program."""
    for language, block in BLOCK.findall(page.read_text()):
        if language == "sh":
            yield from commands(block)
        elif language == "python" and re.match("(from|import) atcontract", block):
            yield f"cat > mine.py <<'END' && python mine.py\n{block}END"


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda page: page.name)
def test_examples_run(page, rig, tmp_path):
    shutil.copytree(ROOT / "examples/bookclub/lexicons", tmp_path / "lexicons")
    for name in ("local.env", "secrets.env"):
        (tmp_path / name).touch()
    with rig.under(None):
        account, options = rig.stack.account, rig.options() | {"local": False}
        for name in ("before.car", "after.car"):
            export = f"{rig.url}/xrpc/com.atproto.sync.getRepo?did={account.did}"
            urlretrieve(export, tmp_path / name)
        document = call(rig.url, "repo.describeRepo", repo=account.did)["didDoc"]
        # Examples that select no checks run a few, to keep this quick.
        options |= {"only": "discovery.", "profile": "reference-pds", "state_dir": tmp_path}
        env = os.environ | {variable(name): str(value) for name, value in options.items()}
        env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])
        env |= {"DID": account.did, "SIGNING_KEY": key_of(document).did_key}
        for example in examples(page):
            local = re.sub(
                r"https://(pds|old)\.example\.com|http://localhost:\d+", rig.url, example
            )
            local = local.replace("alice.example.com", account.handle)
            local = local.replace("https://checks.example.com", options["fixture_url"])
            local = local.replace("127.0.0.1:8080", options["fixture_listen"])
            assert not re.search(r"[/ ]\w+\.example\.com", local), "it would leave loopback"
            ran = subprocess.run(
                ["bash", "-ec", local], cwd=tmp_path, env=env, capture_output=True, text=True
            )
            assert ran.returncode == 0, f"{example}\n{ran.stdout[-2000:]}{ran.stderr}"


def test_the_example_profile_loads(tmp_path):
    ((_, text),) = BLOCK.findall((ROOT / "docs/profiles.md").read_text())
    (file := tmp_path / "ours.toml").write_text(text)
    assert load_profile(file).waiver("xrpc.errors.challenge", "header")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())
    ):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
            ]
