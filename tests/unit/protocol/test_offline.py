"""`atcontract verify` and `atcontract roundtrip`."""

import json
from itertools import count

import pytest
from click.testing import CliRunner

from atcontract.cli import main
from atcontract.protocol.cid import Cid
from atcontract.protocol.keys import PrivateKey
from atcontract.protocol.repo import build_repo
from tests.unit.protocol.samples import DID, KEY, NOTE, blob, notes

EXPORT = build_repo(DID, notes(2000), KEY)


@pytest.fixture
def save(tmp_path):
    numbers = count()

    def write(content):
        file = tmp_path / f"export {next(numbers)}.car"
        file.write_bytes(content if isinstance(content, bytes) else build_repo(DID, content, KEY))
        return str(file)

    return write


def run(*arguments, status):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.output


@pytest.mark.parametrize("key", [KEY.public_key.did_key, f" {KEY.public_key.multikey}\r\n"])
def test_a_signed_export_is_valid(save, key):
    report = run("verify", save(EXPORT), "--key", key, "--json", status=0)
    assert (report["valid"], report["signature"], report["records"]) == (True, "valid", 2000)
    assert (report["did"], report["problems"]) == (DID, [])


def test_without_a_key_it_says_so(save):
    assert "the signature was not checked" in run("verify", save(EXPORT), status=0).splitlines()[0]
    assert run("verify", save(EXPORT), "--json", status=0)["signature"] == "unchecked"


def test_the_signature_and_every_bad_record_are_reported(save):
    file = save(notes(2000) | {f"{NOTE}/0001": {}, f"{NOTE}/1999": b"\xf9\0\0"})
    other = PrivateKey.generate("p256").public_key.did_key
    report = run("verify", file, "--key", other, "--json", status=1)
    assert sorted(each["rule"] for each in report["problems"]) == ["DATA-02", "LEX-03", "REPO-08"]
    assert (report["valid"], report["signature"], report["records"]) == (False, "invalid", 2000)


def test_the_list_of_problems_is_bounded(save):
    output = run("verify", save(dict.fromkeys(notes(500), b"\xa0")), status=1)
    assert output.count("LEX-03") == 100
    assert "there may be more" in output


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "not a CAR file"),
        (b"<html>Bad gateway</html>", "not a CAR file"),
        (EXPORT[:-5], "cut short"),
        (EXPORT[:-1] + b"!", "does not hash to its CID"),
        ({f"{NOTE}/deep": b"\x81" * 500_000}, "past what atcontract will read"),
        ({f"{NOTE}/\x1b[2J": {}}, r"\x1b[2J"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_get_a_clear_refusal(save, content, words):
    assert words in run("verify", save(content), status=1)


def test_unusable_arguments_are_not_a_verdict(save, tmp_path):
    assert "No such file" in run("verify", str(tmp_path / "absent.car"), status=2)
    assert "cannot read" in run("verify", str(tmp_path), status=2)
    for key in (DID, ""):
        assert "signing key" in run("verify", save(EXPORT), "--key", key, status=2)
    assert "export 3.car: the CAR is cut" in run(
        "roundtrip", save(EXPORT), save(EXPORT[:-5]), status=2
    )


def test_a_new_revision_and_key_change_nothing(save):
    moved = build_repo(DID, notes(2000), PrivateKey.generate())
    assert "Same: 2,000 unchanged" in run("roundtrip", save(EXPORT), save(moved), status=0)


def test_roundtrip_names_each_difference(save):
    def posts(**contents):
        return {f"{NOTE}/{k}": {"$type": NOTE, k: [blob(v)]} for k, v in contents.items()}

    before = save(posts(kept=b"1", lost=b"2", edited=b"3", renamed=b"4", twin=b"2"))
    after = save(posts(kept=b"1", edited=b"5", new=b"4"))
    report = run("roundtrip", before, after, "--json", status=1)
    assert report["records"].pop("unchanged") == 1
    assert {
        how: [change["path"].removeprefix(f"{NOTE}/") for change in changes]
        for how, changes in report["records"].items()
    } == {"lost": ["lost", "renamed", "twin"], "gained": ["new"], "changed": ["edited"]}
    assert {each["cid"]: each["paths"] for each in report["blobs"]["lost"]} == {
        str(Cid.for_raw(b"2")): [f"{NOTE}/lost", f"{NOTE}/twin"],
        str(Cid.for_raw(b"3")): [f"{NOTE}/edited"],
    }
    assert [each["cid"] for each in report["blobs"]["gained"]] == [str(Cid.for_raw(b"5"))]
    assert f"{Cid.for_raw(b'2')} in {NOTE}/lost and 1 more" in run(
        "roundtrip", before, after, status=1
    )


def test_long_lists_are_cut_and_another_account_is_pointed_out(save):
    other = build_repo("did:web:other.test", {}, KEY)
    output = run("roundtrip", save(EXPORT), save(other), status=1)
    assert "and 1,980 more" in output
    assert "different accounts" in output


def test_an_invalid_old_record_does_not_stop_a_comparison(save):
    with_float = b"\xa2hmimeType\xfb\x3f\xf8\0\0\0\0\0\0aa\x01"
    file = save({f"{NOTE}/old": with_float})
    assert "Same: 1 unchanged" in run("roundtrip", file, file, status=0)
