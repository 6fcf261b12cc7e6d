"""Profiles, env files and check files, as people save them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from atcontract import InputError
from atcontract.options import read_env_file
from atcontract.profile_files.read import built_in, load_profile
from atcontract.results.report import Waiver
from atcontract.suite import assemble

PROFILE = """format = 1
serves = ["com.atproto.sync.getRepo"]

[[waiver]]
check = "a.b"
expectation = "c"
note = "Known."
link = "https://example.com"
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return path

    path = tmp_path_factory.mktemp("files") / "mine.toml"
    return save


def test_a_profile_saved_on_windows(saved):
    profile = load_profile(saved(PROFILE.replace("\n", "\r\n"), "utf-8-sig"))
    assert profile.waivers == [Waiver("a.b", "c", "Known.", "https://example.com")]
    assert profile.serves == {"com.atproto.sync.getRepo"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[[waiver]]", "[waiver]", r"write \[\[waiver\]\]"),
        ("note", "notes", "unknown key `notes`"),
        ('"Known."', '""', "waiver 1 needs a `note`"),
        ('"c"', "c", "line 6"),
        ("format = 1", "format = 2", "upgrade"),
        pytest.param("format", "a." * 30_000 + "b", "dotted parts", id="deep"),
        pytest.param("1", "{" + """'a' . "b.c".""" * 5000 + "b = 1}", "dotted parts", id="quoted"),
        pytest.param("format", "#" * 2**20, "over the limit", id="long"),
    ],
)
def test_a_broken_profile_names_the_cause(saved, old, new, cause):
    with pytest.raises(InputError, match=cause):
        load_profile(saved(PROFILE.replace(old, new)))


def test_an_unknown_profile_lists_the_built_in_ones():
    with pytest.raises(InputError, match="reference-pds"):
        load_profile("reference")


@settings(derandomize=True, max_examples=200)
@given(
    start=st.integers(0, len(PROFILE)), cut=st.integers(0, 30), text=st.text('[]="1\n,', max_size=4)
)
def test_an_edited_profile_loads_or_is_refused(saved, start, cut, text):
    try:
        profile = load_profile(saved(PROFILE[:start] + text + PROFILE[start + cut :]))
    except InputError:
        return
    assert all(waiver.note and waiver.link for waiver in profile.waivers)


def test_an_env_file_saved_on_windows(saved):
    text = "# mine\r\nexport A='p$w#d'\r\n\r\nB = ${A}x \r\n"
    assert read_env_file(saved(text, "utf-8-sig")) == {"A": "p$w#d", "B": "${A}x"}


def test_a_broken_env_file_is_named_by_line_without_its_content(saved):
    with pytest.raises(InputError, match="line 2 of") as refusal:
        read_env_file(saved("A=1\nPASSWORD: hunter2\n"))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("source", "cause"), [("x = 1", "declares no check"), ("x(", "SyntaxError")]
)
def test_a_check_file_without_checks(saved, source, cause):
    with pytest.raises(InputError, match=cause):
        assemble([saved(source)])


@pytest.mark.parametrize("name", built_in())
def test_a_built_in_profile_has_the_format_that_a_file_is_held_to(name):
    assert load_profile(built_in()[name]) == load_profile(name)
