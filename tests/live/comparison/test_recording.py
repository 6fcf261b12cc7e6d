"""The recording is what the reference does now, however it is configured."""

import re

import pytest

from atcontract.handwritten.checks.comparison.scenario import RECORDING
from atcontract.record_reference import record

NEEDS_AN_APPVIEW = ["reference.preferences.birth-date"]


def test_the_recording_is_current():
    assert record() == RECORDING.read_text(encoding="utf-8"), "run `make observations`"


def test_it_holds_nothing_that_differs_between_servers():
    assert not re.search(r"did:|baf[yk]|localhost|\d{4}", RECORDING.read_text(encoding="utf-8"))


CONFIGURED = {
    "appview": True,
    "invites": True,
    "rate_limits": True,
    "settings": {
        "PDS_SERVICE_HANDLE_DOMAINS": ".people.example.edu,.test",
        "PDS_BLOB_UPLOAD_LIMIT": "2000",
        "PDS_ENABLE_DID_DOC_WITH_SESSION": "true",
    },
}


@pytest.mark.parametrize(
    ("stack", "skipped"), [({}, NEEDS_AN_APPVIEW), (CONFIGURED, [])], ids=["plain", "configured"]
)
def test_the_reference_never_diverges_from_itself(rig_with, stack, skipped):
    for _ in range(2):
        report = rig_with(**stack).run(only="reference", mode="lifecycle")
        others = {r.id: r.verdict for r in report.results if r.verdict != "pass"}
        assert others == dict.fromkeys(skipped, "skip")
        assert len(report.results) >= 40
        assert not report.leftovers
