from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from atcontract.cli import main
from atcontract.handwritten.catalogue import Requirement
from atcontract.results.report import Waiver
from atcontract.runner.dsl import must
from atcontract.runner.profile import Profile
from atcontract.self_check import flaws
from tests.live.runner.declare import declared

ROW = Requirement("A-01", "must", "readonly", "https://example.com", "It holds.")


def citing(*cites):
    return [replace(declared(None), expectations=[must("a", "A.", cites=cites)])]


SOUND = {
    "checks": citing("A-01"),
    "catalogue": {"A-01": ROW},
    "lexicons": ["a.b.c"],
    "endpoints": ["a.b.c"],
    "noted": ["a.b.c"],
    "profiles": [],
}


def test_the_suite_has_no_flaw():
    ran = CliRunner().invoke(main, ["self-check"])
    assert ran.exit_code == 0, ran.output


def test_the_check_reference_is_current():
    ran = CliRunner().invoke(main, ["self-check", "--print", "checks"])
    assert ran.output == (Path(__file__).parents[2] / "docs/checks.md").read_text(), "make generate"


@pytest.mark.parametrize(
    ("change", "flaw"),
    [
        ({"checks": citing("lexicon:a.b.c#main")}, "A-01 has no check"),
        ({"checks": citing("A-01", "A-02")}, "cites A-02, which is unknown"),
        ({"catalogue": {"A-01": replace(ROW, level="should")}}, "A-01, which is only a should"),
        ({"checks": citing("A-01", "reference:x")}, "reference:x, which is only a divergence"),
        ({"noted": []}, "a.b.c has no endpoint note"),
        ({"profiles": [Profile("p", waivers=[Waiver("x", "a", "n", "l")])]}, "waives nothing"),
    ],
)
def test_it_finds(change, flaw):
    assert list(flaws(**SOUND)) == []
    (found,) = flaws(**SOUND | change)
    assert flaw in found
