"""A run with --only loads little, and still finds every check that the selectors match."""

import subprocess
import sys

import pytest

from atcontract.selection import select
from atcontract.suite import assemble

CHECKS = assemble().checks
WORDS = sorted({check.id.partition(".")[0] for check in CHECKS})


@pytest.mark.parametrize("selector", [*WORDS, "a", "re*", "repo.get., XRPC-12", "contract.com."])
def test_a_selector_finds_what_it_finds_in_the_whole_suite(selector):
    loaded = assemble(only=[selector]).checks
    assert select(loaded, [selector], []) == select(CHECKS, [selector], []), "update _AREAS_OF"
    assert selector not in WORDS or len(loaded) < len(CHECKS), "update _AREAS_OF"


def test_one_check_loads_no_other_area_and_no_contract():
    code = (
        "import sys; from atcontract.suite import assemble; assemble(only=['repo.get.']);"
        "print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "checks.repository" in modules
    assert "checks.oauth" not in modules and "contracts.com" not in modules
