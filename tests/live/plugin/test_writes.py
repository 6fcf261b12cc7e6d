import pytest

from atcontract.testing import InvalidRecord, PdsError
from tests.live.plugin.wire import call, collections
from tests.rig import error, fault


@pytest.fixture
def alice(connect):
    with connect().scenario(1) as scenario:
        yield scenario.accounts[0]


def test_records_round_trip(alice, models, server):
    cover = alice.upload(b"not much of a picture", "image/png")
    record = models.Club(name="Naïve 🦋", cover=cover, invited=[alice.did])
    made = alice.create(record)
    assert alice.records(models.Club) == {made.rkey: record}

    changed = alice.put(models.Club(name="Renamed"), made.rkey)
    assert changed.uri == made.uri
    assert changed.cid != made.cid
    assert alice.put(models.Reading(book="urn:isbn:1")).rkey == "self"

    alice.delete(made)
    assert collections(server, alice.did) == ["com.example.bookclub.reading"]


def test_many_records_span_batches_and_pages(alice, models):
    refs = alice.create_many(models.Club(name=str(number)) for number in range(201))
    listed = alice.records(models.Club)
    assert [listed[ref.rkey].name for ref in refs] == [str(number) for number in range(201)]


def test_nothing_invalid_is_sent(alice, models, server):
    before = call(server, "sync.getLatestCommit", did=alice.did)
    good, edited = models.Club(name="Fine"), models.Club(name="Fine")
    edited.name = "x" * 65
    attempts = {
        "name: must": lambda: alice.create(edited),
        "name: is required": lambda: alice.create(models.Club.model_construct()),
        "rating": lambda: alice.create(models.Club(name="Floats", rating=4.5)),
        "not a valid": lambda: alice.create_many([good, edited]),
        "type tid": lambda: alice.create(good, rkey="self"),
        "literal:self": lambda: alice.put(models.Reading(book="urn:isbn:1"), "other"),
        "needs an rkey": lambda: alice.put(good),
        "not a record of": lambda: alice.delete("at://did:web:a.test/com.example.bookclub.club/1"),
    }
    for message, attempt in attempts.items():
        with pytest.raises(InvalidRecord, match=message):
            attempt()
    with pytest.raises(TypeError, match="atcontract generate"):
        alice.create({"$type": "com.example.bookclub.club", "name": "A dict"})
    assert call(server, "sync.getLatestCommit", did=alice.did) == before


def test_a_refusal_gives_the_reason_without_the_token(connect, models):
    @fault({}, on="repo.createRecord")
    async def echoes(call):
        return error(400, "Nope", f"You sent {call.headers['Authorization']}")

    with connect(fault=echoes).scenario(1) as scenario, pytest.raises(PdsError) as raised:
        scenario.accounts[0].create(models.Club(name="Refused"))
    assert str(raised.value).endswith("400 Nope: You sent Bearer [redacted]")
    assert raised.value.__context__ is None
