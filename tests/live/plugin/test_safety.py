import pytest

from atcontract.generated.models.com.atproto.repo import create_record
from atcontract.generated.models.com.atproto.server import deactivate_account, get_session
from atcontract.protocol.errors import InputError
from atcontract.testing import InvalidRecord, PdsError
from atcontract.testing.config import read_config
from atcontract.testing.namespaces import Namespaces
from atcontract.testing.pds import open_pds
from tests.live.plugin.wire import collections, hosted, write

SEEDED = ["com.example.seed.note", "com.example.seed.upload"]


def start(pds, count=1):
    with pds.scenario(count):
        pass


def test_only_the_namespace_is_emptied_before_and_after(connect, server, models):
    pds = connect()
    lookalikes = ["com.example.bookclub", "com.example.bookclubs.club"]
    with pds.scenario(1) as scenario:
        (alice,) = scenario.accounts
        alice.create_many([models.Club(name="Club")] * 120)
        for collection in ("com.example.bookclub.deep.er", *lookalikes):
            write(server, alice, collection)
    assert collections(server, alice.did) == lookalikes

    write(server, alice, "com.example.bookclub.club")
    with pds.scenario(1):
        assert collections(server, alice.did) == lookalikes


def test_writes_outside_the_namespace_are_refused(connect, models):
    with connect("com.example.book").scenario(1) as scenario:
        (alice,) = scenario.accounts
        with pytest.raises(InvalidRecord, match="outside"):
            alice.create(models.Club(name="Elsewhere"))
        with pytest.raises(InvalidRecord, match="outside"):
            alice.delete(f"at://{alice.did}/app.bsky.actor.profile/self")


@pytest.mark.parametrize("namespace", ["", "com", "com.", "com.*", "*", ".", "com example"])
def test_a_namespace_must_be_named_and_narrow(namespace, tmp_path):
    with pytest.raises(InputError, match="atcontract_namespace"):
        read_config(namespace, tmp_path, url="https://pds.example.com")


@pytest.mark.parametrize("typed", ["a.b c.d", "a.b.*,\r\n c.d.", ["a.b", "c.d"], '["a.b", "c.d"]'])
def test_several_namespaces_may_be_typed_in_any_usual_way(typed, tmp_path):
    assert read_config(typed, tmp_path).namespaces == ("a.b", "c.d")


def test_with_no_namespace_the_local_server_is_emptied_whole(tmp_path):
    assert Namespaces(read_config("", tmp_path).namespaces, throwaway=True).emptied == [""]


def test_typed_calls_keep_to_the_namespaces_on_a_supplied_account(connect, supply, server):
    mine = supply()
    with connect("org.example.one org.example.two").scenario(1) as scenario:
        (me,) = scenario.accounts

        def create(name):
            fields = create_record.Input(repo=me.did, collection=name, record={"$type": name})
            me.procedure(create_record, fields)

        create("org.example.two.note")
        with pytest.raises(InvalidRecord, match="outside"):
            create("app.bsky.feed.post")
        with pytest.raises(InvalidRecord, match="somebody's own account"):
            me.procedure(deactivate_account)
        assert me.query(get_session).active
    assert collections(server, mine.did) == SEEDED


@pytest.mark.parametrize(
    ("namespace", "reason"),
    [
        ("app.bsky", "real data"),
        ("org.example.app app.bsky.feed.*", "real data"),
        ("com.example", "already has records in com.example.seed"),
    ],
)
def test_a_supplied_account_keeps_its_real_data(namespace, reason, connect, supply, server):
    mine = supply()
    with pytest.raises(InputError, match=reason):
        start(connect(namespace))
    assert collections(server, mine.did) == SEEDED


def test_a_supplied_account_serves_for_an_unused_namespace(connect, supply, server, models):
    mine = supply()
    with connect().scenario(1) as scenario:
        assert scenario.accounts[0].create(models.Club(name="Mine")).uri.split("/")[2] == mine.did
    assert collections(server, mine.did) == SEEDED


def test_a_disposable_account_is_emptied(connect, supply, server, monkeypatch):
    mine = supply()
    monkeypatch.setenv("ATCONTRACT_DISPOSABLE_ACCOUNT", "true")
    start(connect("com.example.seed"))
    assert collections(server, mine.did) == []


def test_passwords_go_only_to_their_own_server(supply, server, tmp_path):
    supply()
    assert read_config("com.example", tmp_path, url=f"{server.url}/").logins
    assert not read_config("com.example", tmp_path, url=server.stack.other_url).logins
    assert not read_config("com.example", tmp_path).logins


def test_unusable_logins_are_explained(connect, supply, monkeypatch):
    supply()
    with pytest.raises(InputError, match=r"needs 3 accounts and 1 are supplied.*accounts create 2"):
        start(connect(), 3)
    monkeypatch.setenv("ATCONTRACT_ACCOUNT_ME_PASSWORD", "not the password")
    with pytest.raises(PdsError, match=r"signing in as .* got 401"):
        start(connect())
    monkeypatch.delenv("ATCONTRACT_ACCOUNT_ME_PASSWORD")
    with pytest.raises(InputError, match="needs ATCONTRACT_ACCOUNT_ME_PASSWORD"):
        connect()


@pytest.mark.usefixtures("on_the_internet")
def test_public_dids_need_agreement(connect, server):
    with pytest.raises(InputError, match="--atcontract-yes"):
        start(connect())
    assert not hosted(server)
    start(connect(yes=True))
    assert len(hosted(server)) == 1


def test_accounts_are_kept_for_reuse_until_they_can_be_deleted(server, tmp_path, monkeypatch):
    def session():
        with open_pds(read_config("com.example.app", tmp_path, url=server.url)) as pds:
            start(pds, 2)
            return hosted(server)

    with pytest.warns(UserWarning, match="atcontract cleanup"):
        first = session()
    monkeypatch.setenv("ATCONTRACT_ADMIN_PASSWORD", server.stack.admin_password)
    assert session() == first
    assert len(first) == 2
    assert not hosted(server)
