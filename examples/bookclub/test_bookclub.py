import bookclub
import signin
from schemas.models.com.example.bookclub import club, membership, reading


def test_two_join_a_club_and_one_leaves(accounts, wait_for_backlinks):
    alice, bob, carol = accounts
    founded = alice.create(bookclub.found("Slow readers", invited=[bob.did, carol.did]))

    (invitation,) = wait_for_backlinks(bob.did, club.Record, "invited[]", count=1)
    assert invitation.uri == founded.uri

    bobs = bob.create(bookclub.join(founded.uri, founded.cid))
    carol.create(bookclub.join(founded.uri, founded.cid))
    members = wait_for_backlinks(founded.uri, membership.Record, "club.uri", count=2)
    assert {member.did for member in members} == {bob.did, carol.did}

    bob.delete(bobs)
    (member,) = wait_for_backlinks(founded.uri, membership.Record, "club.uri", count=1)
    assert member.did == carol.did


def test_readers_of_a_book_find_each_other(accounts, wait_for_backlinks):
    alice, bob, carol = accounts
    for reader in accounts:
        reader.put(bookclub.read("978-0-14-143954-9"))
    carol.put(bookclub.read("978-0-14-243724-7"))

    readers = wait_for_backlinks("urn:isbn:9780141439549", reading.Record, "book", count=2)
    assert {reader.did for reader in readers} == {alice.did, bob.did}


def test_each_test_starts_with_nothing(accounts, wait_for_backlinks):
    for account in accounts:
        assert account.records(reading.Record) == {}
        wait_for_backlinks(account.did, club.Record, "invited[]", count=0)


def test_a_member_signs_in_and_may_join_but_not_found(
    pds, accounts, approve_oauth, wait_for_backlinks
):
    alice, bob, _ = accounts
    founded = alice.create(bookclub.found("Slow readers", invited=[]))

    session = signin.Session(pds.url)
    session.finish(approve_oauth(session.start(), bob))
    assert session.did == bob.did

    assert session.create(bookclub.join(founded.uri, founded.cid)).status_code == 200
    wait_for_backlinks(founded.uri, membership.Record, "club.uri", count=1)
    # The app's permission set, lexicons/authMember.json, does not cover clubs.
    assert session.create(bookclub.found("Fast readers", invited=[])).status_code == 403
