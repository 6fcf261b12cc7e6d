from datetime import UTC, datetime, timedelta

import pytest

from atcontract.protocol.syntax import is_tid
from atcontract.protocol.tid import make_tid, next_tid, tid_time
from tests.unit.protocol.samples import breaks


def test_new_tids_rise_and_tell_the_time():
    tids = [next_tid() for _ in range(1000)]
    assert tids == sorted(set(tids))
    assert all(map(is_tid, tids))
    assert abs(tid_time(tids[0]) - datetime.now(UTC)) < timedelta(minutes=1)


def test_the_layout_is_time_then_clock():
    assert make_tid(1, 31) == "222222222232z"
    assert tid_time("222222222232z") == datetime(1970, 1, 1, microsecond=1, tzinfo=UTC)
    assert tid_time("jzzzzzzzzzzzz").year == 2540


@pytest.mark.parametrize("text", ["", "3jzfcijpj2z2", "3jzfci-pj2z2a", "kjzfcijpj2z2a"])
def test_other_text_has_no_time(text):
    with breaks("SYN-08"):
        tid_time(text)
