"""Lexicons published on the reference PDS, found through a DNS server on loopback."""

import json
import socket
import threading

import dns.message
import dns.rcode
import dns.rrset
import pytest

from atcontract.protocol.keys import PrivateKey
from tests.rig import error, fault
from tests.rig.wire import SignedIn
from tests.unit.codegen.lexicon_files import STRING, cli, document, obj, record, ref, save

SCHEMAS = "com.atproto.lexicon.schema"
AUTHORITY = "_lexicon.plot.example.net."
BED = document("net.example.plot.bed", main=obj(soil=ref("net.example.plot.soil")))
SOIL = document("net.example.plot.soil", main=obj(kind=STRING))


class Publisher:
    """An account that publishes lexicons, and the DNS server that says so."""

    def __init__(self, rig, listener):
        self._rig = rig
        self.asked = []
        self._listener = listener
        dns_server = f"127.0.0.1:{listener.getsockname()[1]}"
        self.options = ("--plc-url", rig.options()["plc_url"], "--dns-server", dns_server)

    def sign_up(self):
        self.account = SignedIn(self._rig.url, self._rig.new_account())
        self.txt = {AUTHORITY: [f"did={self.account.did}"]}
        self.publish(BED, SOIL)

    def publish(self, *documents):
        for each in documents:
            write = {"repo": self.account.did, "collection": SCHEMAS, "rkey": each["id"]}
            write["record"] = {"$type": SCHEMAS, **each}
            assert self.account.send("repo.putRecord", write).status == 200

    def answer_questions(self):
        while (received := self._listener.recvfrom(512))[0]:
            query = dns.message.from_wire(received[0])
            reply, name = dns.message.make_response(query), query.question[0].name
            self.asked.append(str(name))
            values = self.txt.get(str(name), [])
            if values:
                reply.answer.append(dns.rrset.from_text_list(name, 0, "IN", "TXT", values))
            else:
                reply.set_rcode(dns.rcode.REFUSED if values is None else dns.rcode.NXDOMAIN)
            self._listener.sendto(reply.to_wire(), received[1])


@pytest.fixture
def publisher(rig):
    with rig.under(None), socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        publisher = Publisher(rig, listener)
        thread = threading.Thread(target=publisher.answer_questions, daemon=True)
        thread.start()
        publisher.sign_up()
        yield publisher
        listener.sendto(b"", listener.getsockname())
        thread.join()


@pytest.fixture
def own(tmp_path):
    return save(tmp_path / "lexicons", record(bed=ref(BED["id"])))


def test_dependencies_are_fetched_when_asked_and_then_stay_locked(publisher, own, tmp_path):
    generate = ("generate", "--lexicons", own, "--out", tmp_path / "out")
    resolve = ("resolve", "--lexicons", own, *publisher.options)
    assert "atcontract resolve" in cli(*generate).stderr

    assert cli(*resolve).stdout.count("Saved") == 2
    assert publisher.asked == [AUTHORITY]
    lock = json.loads((own / "resolved/lexicons.lock").read_bytes())["lexicons"]
    asked = {"repo": publisher.account.did, "collection": SCHEMAS, "rkey": SOIL["id"]}
    served = publisher.account.send("repo.getRecord", **asked).json
    assert lock[SOIL["id"]] == {"uri": served["uri"], "cid": served["cid"]}
    assert cli(*generate).exit_code == 0
    assert (cli(*resolve).stdout, publisher.asked) == ("Nothing to save.\n", [AUTHORITY])

    saved = own / f"resolved/{SOIL['id']}.json"
    saved.write_bytes(saved.read_bytes().replace(b"\n", b"\r\n"))
    assert cli(*generate).exit_code == 0
    saved.write_text(saved.read_text().replace("kind", "edited"))
    assert "not the record in lexicons.lock" in cli(*generate).stderr
    assert cli(*resolve).stdout.count("Saved") == 1
    assert cli(*generate).exit_code == 0

    publisher.publish(document(SOIL["id"], main=obj(depth=STRING)))
    saved.unlink()
    assert "has changed since it was locked" in cli(*resolve).stderr
    assert cli(*resolve, "--update").stdout.count("Saved") == 1
    assert "depth" in saved.read_text()
    assert cli(*generate).exit_code == 0


def test_every_unpublished_lexicon_is_named_and_nothing_is_saved(publisher, own):
    wanted = ("net.example.plot.path", "net.example.plot.deeper.bed")
    result = cli("resolve", *wanted, "--lexicons", own, *publisher.options)
    assert result.exit_code == 2
    assert all(f"{nsid} is not published" in result.stderr for nsid in wanted)
    assert not (own / "resolved").exists()


@fault({}, on="sync.getRecord")
async def signed_by_a_stranger(call):
    (await call.success()).car.sign(PrivateKey.generate())


@fault({}, on="sync.getRecord")
async def record_swapped(call):
    car = (await call.success()).car
    cid = car.tree.records[f"{SCHEMAS}/{BED['id']}"]
    car.blocks[cid] = car.blocks[cid].replace(b"soil", b"spam")


@fault({}, on="sync.getRecord")
async def down(call):
    return error(500, "InternalServerError")


def test_what_cannot_be_verified_is_neither_saved_nor_taken_for_unpublished(rig, publisher, own):
    def refused():
        saving = cli("resolve", "--lexicons", own, *publisher.options)
        comparing = cli("diff", "--published", save(own.parent / "bed", BED), *publisher.options)
        assert not (own / "resolved").exists()
        return all(f"{BED['id']} could not be resolved" in r.stderr for r in (saving, comparing))

    for each in (signed_by_a_stranger, record_swapped, down):
        with rig.under(each):
            publisher.sign_up()
            assert refused(), each.name
    for answer in (None, ["did=did:plc:" + "a" * 24, *publisher.txt[AUTHORITY]]):
        publisher.txt[AUTHORITY] = answer
        assert refused(), answer


def test_diff_compares_with_what_is_published(publisher, own):
    save(own, BED, document(SOIL["id"], main=obj(["kind"], kind=STRING)))
    result = cli("diff", "--published", own, "--json", *publisher.options)
    assert result.exit_code == 1
    assert [(c["lexicon"], c["rule"]) for c in json.loads(result.stdout)["changes"]] == [
        ("com.example.thing", "schema-added"),
        (SOIL["id"], "field-made-required"),
    ]


def test_diff_does_not_blame_you_for_what_your_dependencies_publish(publisher, own):
    def changed(*options):
        result = cli("diff", "--published", own, "--json", *options, *publisher.options)
        return [(c["lexicon"], c["rule"]) for c in json.loads(result.stdout)["changes"]]

    copied = document("app.bsky.example.defs", old=obj())
    save(own, copied)
    cli("resolve", "--lexicons", own, *publisher.options)
    publisher.txt["_lexicon.example.bsky.app."] = publisher.txt[AUTHORITY]
    publisher.publish(*(each | {"defs": each["defs"] | {"new": obj()}} for each in (SOIL, copied)))
    assert changed() == [("com.example.thing", "schema-added")]
    assert changed("--only", "app.bsky.") == [(copied["id"], "definition-removed")]


def test_one_reason_for_many_lexicons_is_given_once(publisher, own):
    publisher.txt[AUTHORITY] = None
    result = cli("diff", "--published", save(own, BED, SOIL), *publisher.options)
    [line] = result.stderr.splitlines()
    assert f"{BED['id']} and 1 more could not be resolved" in line


def test_a_loopback_directory_needs_a_dns_server(rig, own):
    result = cli("resolve", "--lexicons", own, "--plc-url", rig.stack.plc_url)
    assert (result.exit_code, "--dns-server" in result.stderr) == (2, True)
