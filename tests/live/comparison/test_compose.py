"""The Compose file is valid and stays on loopback. Nothing here starts a container."""

import json
import subprocess
from pathlib import Path

import pytest
from yarl import URL

from atcontract.cli.serve import command as serve
from atcontract.client.network import is_loopback
from atcontract.local.provision import from_conda_forge
from atcontract.profile_files.read import load_profile
from atcontract.settings import METADATA, variable

FILE = Path(__file__).parents[3] / "compose" / "tranquil.yaml"


@pytest.fixture(scope="module")
def services():
    folder = from_conda_forge("docker-compose-5", "docker-compose 5.*")
    program = next(path for path in folder.rglob("docker-compose") if path.is_file())
    command = [program, "--file", FILE, "--profile", "check", "config", "--format", "json"]
    config = subprocess.run(command, capture_output=True, text=True, env={})
    assert (config.returncode, config.stderr) == (0, "")
    return json.loads(config.stdout)["services"]


def test_no_container_has_a_way_out(services):
    modes = {name: service["network_mode"] for name, service in services.items()}
    assert modes.pop("stack") == "none"
    assert set(modes.values()) == {"service:stack"}


def test_public_defaults_point_at_loopback(services):
    given = services["tranquil"]["environment"]
    hosts = [URL(given[name]).host for name in ("PLC_DIRECTORY_URL", "CRAWLERS", "DATABASE_URL")]
    assert all(map(is_loopback, [*hosts, given["MAIL_SMARTHOST_HOST"]]))


def test_tranquil_and_the_check_use_the_ports_that_serve_opens(services):
    arguments = services["stack"]["command"][-1].partition("atcontract serve")[2].partition(">")[0]
    ports = serve.make_context("serve", arguments.split()).params
    tranquil, check = services["tranquil"]["environment"], services["check"]["environment"]
    assert URL(tranquil["PLC_DIRECTORY_URL"]).port == ports["plc_port"]
    assert int(tranquil["MAIL_SMARTHOST_PORT"]) == ports["smtp_port"]
    assert check["ATCONTRACT_PLC_URL"] == tranquil["PLC_DIRECTORY_URL"]
    assert check["ATCONTRACT_CONNECT_TO"].endswith(f":{tranquil['SERVER_PORT']}")


def test_the_check_gets_real_settings_and_a_profile(services):
    given = services["check"]["environment"]
    assert set(given) <= set(map(variable, METADATA))
    assert "Tranquil" in load_profile(given["ATCONTRACT_PROFILE"]).description


def test_other_projects_come_as_published_images(services):
    assert {name for name, service in services.items() if "build" in service} == {"stack", "check"}
    assert services["tranquil"]["image"].startswith("atcr.io/tranquil.farm/")
