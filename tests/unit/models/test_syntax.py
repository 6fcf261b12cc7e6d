import calendar
import random
import re

import pytest

from atcontract.protocol.syntax import FORMATS, is_datetime, is_handle, is_language

VALID = {
    "at-identifier": "alice.example.com",
    "at-uri": "at://did:web:example.com/com.example.note/self",
    "cid": "bafkreiccldh766hwcnuxnf2wh6jgzepf2nlu2lvcllt63eww5p6chi4ity",
    "datetime": "2024-02-29T23:59:59.5-07:00",
    "did": "did:web:localhost%3A2583",
    "handle": "8.example.com",
    "language": "pt-BR",
    "nsid": "com.example.fooBar2",
    "record-key": "a:b~c",
    "tid": "3jzfcijpj2z2a",
    "uri": "https://example.com/a?b#c",
}


def vectors(path):
    lines = path.read_text("utf-8").split("\n")
    found = [line for line in lines if line and not line.startswith("#")]
    assert found
    return found


@pytest.mark.parametrize("name", FORMATS)
def test_interop_vectors(interop, name):
    stem = interop / "syntax" / name.replace("-", "")
    holds = FORMATS[name]
    valid, invalid = (stem.with_name(f"{stem.name}_syntax_{v}.txt") for v in ("valid", "invalid"))
    assert [text for text in vectors(valid) if not holds(text)] == []
    assert [text for text in vectors(invalid) if holds(text)] == []


def test_a_datetime_must_exist_but_a_language_need_only_be_well_formed(interop):
    assert not any(map(is_datetime, vectors(interop / "syntax/datetime_parse_invalid.txt")))
    assert all(map(is_language, vectors(interop / "syntax/language_parse_invalid.txt")))


@pytest.mark.parametrize("name", FORMATS)
def test_no_format_admits_whitespace_or_a_control_character_anywhere(name):
    text, holds = VALID[name], FORMATS[name]
    assert holds(text)
    assert not holds("")
    for position in range(len(text) + 1):
        for stray in " \n\0":
            assert not holds(text[:position] + stray + text[position:])


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"uri"}))
def test_lookalikes_of_ascii_are_refused(name):
    text = VALID[name]
    for position in range(len(text)):
        for lookalike in "\N{KELVIN SIGN}\N{ARABIC-INDIC DIGIT TWO}":
            assert not FORMATS[name](text[:position] + lookalike + text[position + 1 :])


@pytest.mark.parametrize("name", FORMATS)
def test_long_near_misses_are_refused(name):
    """A pattern that backtracks badly never returns from these."""
    for unit in ("a", "a.", "a-", "-aaaaa", "-a-aa", "1"):
        for size in (40, 120, 50_000):
            assert not FORMATS[name](VALID[name] + unit * size + " ")


def test_dates_agree_with_the_calendar():
    rng = random.Random(1)
    for _ in range(3000):
        year = rng.choice((1900, 2000, 2100, rng.randint(1, 9999)))
        month, day = rng.randint(1, 12), rng.randint(27, 32)
        exists = day <= calendar.monthrange(year, month)[1]
        assert is_datetime(f"{year:04}-{month:02}-{day:02}T00:00:00Z") == exists


def test_handles_agree_with_the_rules_read_one_by_one():
    def by_the_rules(text):
        labels = text.split(".")
        return (
            len(text) <= 253
            and len(labels) > 1
            and all(re.fullmatch("[a-zA-Z0-9-]{1,63}", label) for label in labels)
            and all(label == label.strip("-") for label in labels)
            and not labels[-1][0].isdigit()
        )

    rng = random.Random(2)
    pieces = ("a", "Z", "7", "-", ".", ".", "_", "b" * 62, "c" * 63 + ".")
    texts = ["".join(rng.choices(pieces, k=rng.randint(1, 8))) for _ in range(5000)]
    assert 100 < sum(map(by_the_rules, texts)) < 4900
    assert [text for text in texts if is_handle(text) != by_the_rules(text)] == []
