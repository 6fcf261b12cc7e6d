"""Small pages against a large one, in a listing that may be changing."""

from random import Random

import pytest

from atcontract.client.listing import agrees_with


@pytest.mark.parametrize(
    ("walked", "ended", "before", "after", "outcome"),
    [
        ("abc", False, "abcd", "abcd", True),
        ("abcde", False, "abc", "abc", True),
        ("ab", True, "abc", "abc", False),
        ("ac", False, "abc", "abc", False),
        ("axb", False, "abc", "abc", False),
        ("", False, "abc", "abc", None),
        ("xac", False, "abcd", "yacd", True),
        ("xad", False, "abcd", "yacd", False),
        ("xx", False, "abcd", "yacd", False),
        ("x", True, "abcd", "yacd", False),
        ("xya", False, "abcd", "yacd", None),
    ],
)
def test_outcomes(walked, ended, before, after, outcome):
    assert agrees_with([*walked], ended=ended, before=[*before], after=[*after]) is outcome


def test_a_right_listing_never_disagrees_whatever_is_added_or_deleted():
    random = Random(1)
    for _ in range(2000):
        keys = random.sample(range(60), 30)
        items, unused, walked = set(keys[: random.randrange(12)]), keys[12:], []
        before = sorted(items)[:8]
        for _ in range(6):
            if random.random() < 0.3:
                items.add(unused.pop())
            if items and random.random() < 0.3:
                items.remove(random.choice(sorted(items)))
            if ended := not (rest := [key for key in sorted(items) if [key] > walked[-1:]]):
                break
            walked.append(rest[0])
        # An item that came and went between two equal pages cannot be told from a stray one.
        after = sorted(items)[:8]
        if before != after:
            assert agrees_with(walked, ended=ended, before=before, after=after) is not False
