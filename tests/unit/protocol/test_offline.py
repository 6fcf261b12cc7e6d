"""`atcontract verify` and `atcontract roundtrip`."""

import json
import os
import signal
import subprocess
import sys
import tracemalloc
from itertools import count

import pytest
from click.testing import CliRunner
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from libipld import encode_multibase

from atcontract import compare_exports, verify_export
from atcontract.cli import main
from atcontract.offline import export, workers
from atcontract.protocol import car_file, contents, limits
from atcontract.protocol.car import read_car, write_car
from atcontract.protocol.cid import Cid
from atcontract.protocol.keys import PrivateKey
from atcontract.protocol.repo import build_repo
from tests.unit.protocol.samples import DID, KEY, LINK, NOTE, Store, blob, notes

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


@pytest.mark.parametrize(("curve", "group"), [("k256", ec.SECP256K1()), ("p256", ec.SECP256R1())])
def test_a_legacy_key_is_read_on_its_own_curve(save, curve, group):
    key = PrivateKey.generate(curve)
    public = ec.EllipticCurvePublicKey.from_encoded_point(group, key.public_key.point)
    point = public.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    file = save(build_repo(DID, {}, key))
    points = point, point[:33] + point[1:33]
    legacy, off_curve = (encode_multibase("z", each) for each in points)
    assert run("verify", file, "--key", legacy, "--json", status=0)["signature"] == "valid"
    assert "signing key" in run("verify", file, "--key", off_curve, status=2)


@pytest.mark.parametrize(
    ("version", "commit"),
    [
        (1, {"root": LINK, "sig": bytes(64)}),
        (2, {"did": DID, "version": 2, "prev": None, "data": LINK, "sig": bytes(64)}),
    ],
)
def test_an_older_format_is_named(save, version, commit):
    store = Store()
    output = run("verify", save(write_car([store.add(commit)], store)), status=1)
    assert f"a version {version} repository, an older format" in output


def test_an_export_can_be_piped_in():
    command = [sys.executable, "-m", "atcontract", "verify", "/dev/stdin", "--json"]
    output = subprocess.run(command, input=EXPORT, capture_output=True, check=True).stdout
    assert json.loads(output)["records"] == 2000


@pytest.fixture
def as_if_large(monkeypatch):
    """Once called, every file is read from disk, and in small parts by three workers."""

    def switch(cores=3):
        monkeypatch.setattr(car_file, "MAPPED_BYTES", 0)
        monkeypatch.setattr(export, "PARALLEL_BYTES", 0)
        monkeypatch.setattr(workers, "_usable_cores", lambda: cores)

    return switch


def without(data, index):
    car = read_car(data)
    absent = list(car.blocks)[index]
    return write_car(car.roots, [pair for pair in car.blocks.items() if pair[0] != absent])


LARGE_BAD = {"$type": "com.example.other", "text": "x" * 5000}
SAMPLES = {
    "valid": (EXPORT, []),
    "cut short": (EXPORT[:-5], ["REPO-20"]),
    "damaged, then cut short": (EXPORT[:300_000] + b"!" + EXPORT[300_001:-5], ["DATA-14"]),
    "a node missing": (without(EXPORT, 400), ["REPO-23"]),
    "a record missing": (without(EXPORT, -1), ["REPO-23"]),
    "many bad": (notes(2000) | dict.fromkeys(list(notes(2000))[::9], b"\xa0"), ["LEX-03"] * 100),
    "one shared": (
        notes(900) | dict.fromkeys(list(notes(900))[::99], LARGE_BAD),
        ["LEX-18"] * 10,
    ),
}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(("content", "rules"), SAMPLES.values(), ids=SAMPLES)
def test_workers_reading_from_disk_find_the_same_problems(save, as_if_large, content, rules):
    file = save(content)
    alone = verify_export(file).to_json()
    assert [problem["rule"] for problem in alone["problems"]] == rules
    as_if_large()
    assert verify_export(file).to_json() == alone


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_task_of_a_killed_worker_is_done_again(as_if_large):
    as_if_large()
    parent, (reader, writer) = os.getpid(), os.pipe()

    def work(task):
        if os.getpid() != parent:
            os.write(writer, b".")
            os.kill(os.getpid(), signal.SIGKILL)
        os.write(writer, os.read(reader, 1))  # Waits until a worker has taken a task.
        return -task

    assert list(workers.parallel_map(work, range(9))) == [-task for task in range(9)]
    os.close(reader)
    os.close(writer)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_results_and_the_first_error_come_in_order_and_no_worker_is_left(as_if_large):
    as_if_large()

    def work(task):
        if task > 40:
            raise ValueError(task)
        return task, os.getpid(), bytes(task * 5000)

    results = []
    with pytest.raises(ValueError, match="41"):
        for result in workers.parallel_map(work, range(900)):
            results.append(result)
    assert [task for task, _, _ in results] == list(range(41))
    for worker in {pid for _, pid, _ in results}:
        with pytest.raises(ChildProcessError):
            os.waitpid(worker, os.WNOHANG)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_workers_compare_exports_the_same(save, as_if_large):
    copies = {path: {"$type": NOTE, "file": blob(b"1")} for path in list(notes(2000))[::99]}
    files = save(notes(2000) | copies), save(notes(1990))
    alone = compare_exports(*files)
    assert (len(alone.lost), len(alone.changed), len(alone.blobs_lost[0].paths)) == (10, 21, 1)
    as_if_large()
    assert compare_exports(*files) == alone


def test_a_large_file_is_not_held_in_memory(save, as_if_large, monkeypatch):
    as_if_large(cores=1)
    monkeypatch.delattr(os, "pread")  # As on Windows.
    file = save({path: note | {"text": "x" * 3000} for path, note in notes(3000).items()})
    tracemalloc.start()
    try:
        assert verify_export(file).records == 3000
        assert tracemalloc.get_traced_memory()[1] < os.path.getsize(file) / 4
    finally:
        tracemalloc.stop()


def test_the_index_and_the_collections_are_bounded(save, monkeypatch):
    assert limits.max_blocks(2**30) * 32 <= 256 * 2**20
    with monkeypatch.context() as patch:
        patch.setattr("atcontract.protocol.car.max_blocks", lambda size: 100)
        assert verify_export(save(EXPORT)).past_limits
    monkeypatch.setattr(contents, "MAX_COLLECTIONS", 2)
    assert verify_export(save({f"a.b.{n}/k": {"$type": f"a.b.{n}"} for n in "xyz"})).past_limits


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


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("content", [EXPORT, EXPORT[:-5], b""], ids=len)
def test_an_unreadable_key_is_an_error_whatever_the_file(save, as_if_large, content):
    assert "signing key" in run("verify", save(content), "--key", DID, status=2)
    as_if_large()
    assert "signing key" in run("verify", save(content), "--key", DID, status=2)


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
