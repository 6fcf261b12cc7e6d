"""Report files: limits on reading them, and writing them whole or not at all."""

import json
import os
import random
import resource
import subprocess
import sys
import tracemalloc
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from atcontract import InputError, load_report, save_report
from atcontract.reports import document
from atcontract.reports.files import render

# Saved by version 0.1.0 behind a proxy that drops upgrades, less the requirements that it skipped.
RELEASED = Path(__file__).with_name("released-0.1.0.json")
REPORT = [sys.executable, "-m", "atcontract", "report", RELEASED]


def test_a_released_report_opens_whole_and_gains_causes_and_answers():
    def within(old, new):
        if isinstance(old, dict):
            return all(within(value, new[key]) for key, value in old.items())
        if isinstance(old, list):
            return len(old) == len(new) and all(map(within, old, new))
        return old == new

    report = load_report(RELEASED)
    assert within(json.loads(RELEASED.read_text()), json.loads(document.render(report)))
    assert report.causes[0].rerun.startswith(f"atcontract check {report.target} --only ")
    answers = {each.id: (each.answer, each.detail) for each in report.answers}
    assert answers["network"] == ("no", None)
    assert answers["sign-in"] == ("not checked", "needs --mode mutate")


@pytest.mark.parametrize(
    ("key", "count", "cause"),
    [
        ("results", 300_000, "limit of 10,000 checks"),
        ("requirements", 300_000, "requirements.0.id: Field required"),
        ("requirements", 1_100_000, "limit of 2,000,000 values"),
    ],
)
def test_a_report_of_empty_items_is_refused_in_little_memory(tmp_path, key, count, cause):
    text = json.dumps(json.loads(RELEASED.read_text()) | {key: "ITEMS"})
    (file := tmp_path / "run.json").write_text(text.replace('"ITEMS"', f"[{'{},' * count}{{}}]"))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            load_report(file)
        assert tracemalloc.get_traced_memory()[1] < 128 * 2**20
    finally:
        tracemalloc.stop()


def test_a_damaged_report_is_refused_or_shown_but_never_crashes(tmp_path):
    def places(value):
        keys = list(value) if isinstance(value, dict) else range(len(value))
        for key in keys:
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    chance, file = random.Random(0), tmp_path / "run.json"
    texts = [RELEASED.read_text(), document.render(load_report(RELEASED))]
    for _ in range(100):
        damaged = json.loads(chance.choice(texts))
        holder, key = chance.choice(list(places(damaged)))
        holder[key] = chance.choice([None, [], {}, "", "{x} \ud800", -1, True, 1e400])
        file.write_text(json.dumps(damaged))
        with suppress(InputError):
            report = load_report(file)
            assert all(render(report, each).encode() for each in (".md", ".xml", ".html"))


def test_a_write_that_runs_out_of_room_leaves_the_old_file(tmp_path):
    (file := tmp_path / "run.html").write_text("the old report")
    ran = subprocess.run(
        [*REPORT, "--report", file],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, ran.stderr) == (2, f"Error: cannot write {file}: File too large\n")
    assert "Do posts reach the network?" in ran.stdout
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "the old report")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("words", [[], ["--json"]])
def test_a_full_disk_behind_standard_output_is_named(words):
    with open("/dev/full", "w") as full:
        ran = subprocess.run([*REPORT, *words], stdout=full, stderr=subprocess.PIPE, text=True)
    message = "Error: cannot print the report: No space left on device\n"
    assert (ran.returncode, ran.stderr) == (2, message)


def test_text_that_the_terminal_cannot_encode_is_spelled_out(tmp_path):
    save_report(replace(load_report(RELEASED), server_version="版"), file := tmp_path / "run.json")
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert rb"\u7248" in subprocess.check_output([*REPORT[:-1], file], env=env)


def test_replacing_a_file_keeps_its_permissions_and_the_link_to_it(tmp_path):
    (file := tmp_path / "kept.json").touch(0o600)
    (link := tmp_path / "link.json").symlink_to(file)
    save_report(report := load_report(RELEASED), link)
    assert (link.is_symlink(), file.stat().st_mode & 0o777) == (True, 0o600)
    assert load_report(file) == report
