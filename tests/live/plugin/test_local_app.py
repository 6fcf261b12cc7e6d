"""What an app gets from the throwaway local server: one server for all of these tests."""

import asyncio
import importlib.util
import json
import time
from contextlib import suppress

import httpx
import pytest
from joserfc import jwt
from joserfc.jwk import ECKey
from pydantic import SecretStr

from atcontract.client.hosting import document_response, listening
from atcontract.client.oauth.clients import Client, metadata
from atcontract.codegen.compile.generate import generate
from atcontract.generated.models.com.atproto.identity import resolve_handle
from atcontract.generated.models.com.atproto.repo import (
    apply_writes,
    create_record,
    get_record,
    list_records,
    upload_blob,
)
from atcontract.generated.models.com.atproto.server import create_app_password, get_session
from atcontract.generated.models.com.atproto.sync import get_repo
from atcontract.protocol.errors import InputError
from atcontract.protocol.repo import verify_repo
from atcontract.testing import InvalidRecord, PdsError
from atcontract.testing.config import read_config
from atcontract.testing.pds import open_pds
from tests.live.plugin.conftest import EXAMPLE

pytestmark = pytest.mark.xdist_group("local app")

BOOK = "urn:isbn:1"

spec = importlib.util.spec_from_file_location("signin", EXAMPLE / "signin.py")
signin = importlib.util.module_from_spec(spec)
spec.loader.exec_module(signin)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    root, lexicons = tmp_path_factory.mktemp("app"), [EXAMPLE / "lexicons"]
    config = read_config("org.example.one, org.example.two.*", root, url="local", lexicons=lexicons)
    with open_pds(config) as pds:
        yield pds


@pytest.fixture
def test(local):
    with local.scenario(2) as scenario:
        yield scenario


def creation(user, collection):
    return create_record.Input(repo=user.did, collection=collection, record={"$type": collection})


def collections(user):
    return {path.partition("/")[0] for path in verify_repo(export_of(user)).tree.records}


def export_of(user):
    return user.query(get_repo, get_repo.Params(did=user.did))


def test_an_app_signs_in_under_its_permission_set(local, test, models):
    for user in test.accounts:
        session = signin.Session(local.url)
        session.finish(test.approve_oauth(session.start(), user))
        assert session.did == user.did
    joined = models.Membership(club={"uri": f"at://{user.did}/a.b.c/d", "cid": "bafyreie5737gdxlw"})
    assert session.create(joined).status_code == 200
    assert session.create(models.Club(name="Not in the set")).status_code == 403


async def test_a_hosted_client_can_be_denied(local, test):
    document = {
        "application_type": "native",
        "redirect_uris": [signin.REDIRECT_URI],
        "scope": signin.SCOPE,
        "grant_types": ["authorization_code"],
        "response_types": ["code"],
        "dpop_bound_access_tokens": True,
        "token_endpoint_auth_method": "none",
    }
    session = signin.Session(local.url, local.serve_client_metadata(document))
    callback = await test.approve_oauth.aio(httpx.URL(session.start()), test.accounts[0], deny=True)
    with pytest.raises(PermissionError, match="access_denied"):
        session.finish(callback)


def test_a_confidential_client_is_known_by_its_hosted_keys(local):
    key = ECKey.generate_key("P-256", {"kid": "one"})
    redirect_uri = "https://app.example.edu/callback"
    client = Client("", redirect_uri, signin.SCOPE)
    document = metadata(client, token_endpoint_auth_method="private_key_jwt") | {
        "token_endpoint_auth_signing_alg": "ES256",
        "jwks": {"keys": [key.as_dict(private=False)]},
    }
    client_id = local.serve_client_metadata(document)
    claims = {"iss": client_id, "sub": client_id, "aud": local.url, "jti": "1"}
    claims |= {"iat": int(time.time()), "exp": int(time.time()) + 60}
    form = {
        "client_id": client_id,
        "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
        "client_assertion": jwt.encode({"alg": "ES256", "kid": "one"}, claims, key),
        "response_type": "code",
        "scope": signin.SCOPE,
        "code_challenge": signin.digest("verifier"),
        "code_challenge_method": "S256",
    }
    pushed = httpx.post(f"{local.url}/oauth/par", data=form)
    assert pushed.status_code == 201, pushed.text


def test_a_refused_sign_in_says_what_oauth_needs(local, test):
    alice, _ = test.accounts
    made = alice.procedure(create_app_password, create_app_password.Input(name="For OAuth"))
    alice.password = SecretStr(made.password)
    with pytest.raises(PdsError, match="main password"):
        test.approve_oauth(signin.Session(local.url).start(), alice)


def test_a_password_goes_to_no_other_server(test, constellation):
    with pytest.raises(PdsError, match="ATCONTRACT_AUTH_SERVER"):
        test.approve_oauth(f"{constellation.url}/oauth/authorize", test.accounts[0])
    assert not constellation.requests


def test_unusable_lexicons_are_refused_before_a_server_starts(tmp_path):
    (tmp_path / "a.json").write_text('{"lexicon": 1, "id": "a.b.c", "defs": {"main": 1}}')
    config = read_config("", tmp_path, lexicons=[tmp_path])
    with pytest.raises(InputError, match=r"a\.json"), open_pds(config):
        pass


def test_an_apps_own_env_file_may_name_a_variable_without_a_value(tmp_path):
    (tmp_path / ".env").write_text("DEBUG\nATCONTRACT_TIMEOUT=3\n")
    assert read_config("", tmp_path).settings.timeout == 3


def test_every_namespace_and_whatever_else_was_written_is_emptied(local, models):
    written = {"org.example.one.a", "org.example.two.a", "net.example.other"}
    with local.scenario(1) as scenario:
        (alice,) = scenario.accounts
        alice.put(models.Reading(book=BOOK))
        for collection in written:
            alice.procedure(create_record, creation(alice, collection))
        assert collections(alice) == written | {"com.example.bookclub.reading"}
    assert collections(alice) == set()


def test_calls_take_and_give_generated_models(test):
    alice, bob = test.accounts
    assert alice.query(get_session).did == alice.did
    assert alice.query(resolve_handle, resolve_handle.Params(handle=bob.handle)).did == bob.did

    blob = alice.procedure(upload_blob, b"A file.", mime_type="text/plain").blob
    name = "org.example.one.a"
    create = apply_writes.Create(collection=name, value={"$type": name, "file": blob})
    alice.procedure(apply_writes, apply_writes.Input(repo=alice.did, writes=[create, create]))
    params = list_records.Params(repo=alice.did, collection=name, limit=1, reverse=True)
    page = bob.query(list_records, params)
    assert isinstance(page, list_records.Output)
    assert [record.value["file"]["ref"] for record in page.records] == [blob.ref]

    made = alice.procedure(create_app_password, create_app_password.Input(name="An alias"))
    assert isinstance(made, create_app_password.AppPassword)


async def test_a_call_reaches_the_apps_own_service_in_the_same_loop(test, tmp_path, monkeypatch):
    schema = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}
    main = {
        "type": "query",
        "parameters": schema | {"type": "params"},
        "output": {"encoding": "application/json", "schema": schema},
    }
    document = {"lexicon": 1, "id": "org.example.one.double", "defs": {"main": main}}
    (tmp_path / "double.json").write_text(json.dumps(document))
    generate(tmp_path, tmp_path / "service_schemas")
    monkeypatch.syspath_prepend(tmp_path)
    double = importlib.import_module("service_schemas.models.org.example.one.double")

    async def answer(request):
        if request.path != "/.well-known/did.json":
            return document_response({"n": 2 * int(request.query["n"]) or "nothing"})
        service = {"id": "#api", "type": "Api", "serviceEndpoint": f"http://localhost:{port}"}
        return document_response({"id": did, "service": [service]})

    async with listening(answer) as port:
        did, query = f"did:web:localhost%3A{port}", test.accounts[0].aio.query
        assert (await query(double, double.Params(n=21), proxy=f"{did}#api")).n == 42
        with pytest.raises(PdsError, match="breaks its lexicon: n: must be an integer"):
            await query(double, double.Params(n=0), proxy=f"{did}#api")


def test_a_wrong_call_says_what_is_wrong(test):
    alice, _ = test.accounts
    absent = get_record.Params(repo=alice.did, collection="org.example.one.a", rkey="absent")
    with pytest.raises(PdsError) as refused:
        alice.query(get_record, absent)
    assert (refused.value.status, refused.value.error) == (400, "RecordNotFound")
    with pytest.raises(InvalidRecord, match="collection: is required"):
        alice.query(list_records)
    with pytest.raises(TypeError, match="its own Params"):
        alice.query(list_records, absent)
    with pytest.raises(TypeError, match="takes no Params"):
        alice.query(get_session, absent)
    with pytest.raises(TypeError, match="endpoint's module"):
        alice.query(absent)
    with pytest.raises(TypeError, match="a file's bytes"):
        alice.upload("cover.png", "image/png")
    with pytest.raises(ValueError, match=r"user\.did"):
        test.wait_for_backlinks(alice, "org.example.one.a", "subject")


async def test_tasks_write_while_waits_are_awaited(test, models):
    alice, bob = test.accounts
    waits = [
        asyncio.create_task(test.wait_for_backlinks.aio(BOOK, models.Reading, "book", count=2)),
        asyncio.create_task(test.wait_for_backlinks.aio(bob.did, models.Club, "invited[]")),
    ]
    await alice.aio.put(models.Reading(book=BOOK))
    assert not any(wait.done() for wait in waits)
    await asyncio.gather(
        bob.aio.put(models.Reading(book=BOOK)),
        alice.aio.create(models.Club(name="Club", invited=[bob.did])),
    )
    assert [len(links) for links in await asyncio.gather(*waits)] == [2, 1]


async def test_a_wait_that_blocks_other_tasks_says_so(test, models):
    other = asyncio.create_task(test.wait_for_backlinks.aio(BOOK, models.Reading, "book"))
    with pytest.raises(AssertionError, match=r"await wait_for_backlinks\.aio"):
        test.wait_for_backlinks(BOOK, models.Reading, "book", timeout=0)
    other.cancel()
    with suppress(asyncio.CancelledError):
        await other


def test_any_spelling_of_a_subject_finds_its_links(test, models):
    test.accounts[0].put(models.Reading(book="HTTPS://Example.com/a/../%7Ebook"))
    for subject in ("https://example.com/~book", "https://EXAMPLE.com/./~book"):
        test.wait_for_backlinks(subject, models.Reading, "book", count=1)
    with pytest.raises(ValueError, match="percent-encoded"):
        test.wait_for_backlinks("https://example.com/é", models.Reading, "book", count=0)
    with pytest.raises(ValueError, match="no link at 'bok'"):
        test.wait_for_backlinks(BOOK, models.Reading, "bok", count=0)
