"""`check --lexicons`, against a small service of its own and through a real PDS."""

import asyncio
import json
import shutil
from contextlib import asynccontextmanager, suppress
from importlib import import_module

import pytest
from aiohttp import web

import atcontract
from atcontract.client.hosting import listening
from atcontract.codegen.compile.generate import generate
from atcontract.codegen.read.lexicons import PIN_FOLDER
from atcontract.own_notes import read_notes
from atcontract.protocol.errors import InputError
from atcontract.protocol.validation import Problems, validate_json
from atcontract.runner.contracts import variants as v
from tests.live.contracts.corpus import CONTRACTS, SINK, SINK_FOLDER
from tests.rig import fault

SEARCH, SUBMIT, RECORD = (f"com.example.sink.{name}" for name in ("search", "submit", "record"))
TOKEN = "the-right-token"
BY_NSID = {contract.nsid: contract for contract in CONTRACTS}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    generate(SINK_FOLDER, folder / "sink_service")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield {nsid: import_module(f"sink_service.models.{nsid}") for nsid in (SEARCH, SUBMIT)}


def decoded(schema, texts):
    if schema.get("type") == "array":
        return [decoded(schema["items"], [text]) for text in texts]
    with suppress(ValueError):
        if schema.get("type") in ("integer", "boolean"):
            return json.loads(texts[0])
    return texts[0]


async def is_valid(models, nsid, request):
    """The generated models judge, which share nothing with the variants but the lexicon."""
    fields = SINK[nsid]["defs"]["main"]["parameters"]["properties"]
    params = {key: decoded(fields.get(key, {}), request.query.getall(key)) for key in request.query}
    if isinstance(validate_json(models[nsid].Params, params), Problems):
        return False
    if nsid == SEARCH:
        return request.method == "GET"
    usual = ("POST", "application/json", f"Bearer {TOKEN}")
    if (request.method, request.content_type, request.headers.get("Authorization")) != usual:
        return False
    try:
        return not isinstance(validate_json(models[nsid].Input, await request.json()), Problems)
    except ValueError:
        return False


@asynccontextmanager
async def service(accepts, calls=None):
    async def answer(request):
        nsid = request.path.removeprefix("/xrpc/")
        if calls is not None:
            calls.append(nsid)
        if nsid not in (SEARCH, SUBMIT):
            return web.json_response({"error": "MethodNotImplemented"}, status=501)
        if isinstance(accepted := await accepts(nsid, request), web.Response):
            return accepted
        if accepted:
            return web.json_response({"found": 0})
        return web.json_response({"error": "InvalidRequest"}, status=400)

    async with listening(answer) as port:
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def notes(tmp_path):
    """Every path is free, so that every positive variant is judged."""

    def free(nsid):
        return json.dumps(sorted({variant.path for variant in BY_NSID[nsid].variants}))

    file = tmp_path / "notes.toml"
    file.write_text(
        f'["{SEARCH}"]\nparams.ids = [1]\nfree = {free(SEARCH)}\n'
        f'[{SUBMIT}]\neffect = "write"\nauth = "token"\nfree = {free(SUBMIT)}\n',
        encoding="utf-8-sig",
        newline="\r\n",
    )
    return file


async def run(url, notes, **options):
    options = {"mode": "mutate", "token": TOKEN, "disposable_account": True} | options
    return await atcontract.check_async(
        url, lexicons=SINK_FOLDER, notes=notes, only="contract.", **options
    )


def kinds(report, held):
    return {e.kind for result in report.results for e in result.expectations if e.held is held}


def labels(*, valid):
    every = [kind for kind in vars(v).values() if isinstance(kind, v.VariantKind)]
    return {kind.label for kind in every if kind.valid is valid and kind is not v.declared_error}


async def test_a_sound_service_holds_every_variant(models, notes):
    async with service(lambda nsid, request: is_valid(models, nsid, request)) as url:
        report = await run(url, notes)
    assert [e.id for result in report.results for e in result.expectations if not e.held] == []
    assert kinds(report, True) >= labels(valid=True) | labels(valid=False)


async def test_every_negative_kind_reports_a_service_that_takes_anything(notes):
    async def anything(nsid, request):
        return True

    async with service(anything) as url:
        assert kinds(await run(url, notes), False) == labels(valid=False)


async def test_every_positive_kind_reports_a_service_that_takes_one_request_only(models, notes):
    first = {}

    async def only_the_first(nsid, request):
        sent = request.query_string, await request.read()
        return await is_valid(models, nsid, request) and first.setdefault(nsid, sent) == sent

    async with service(only_the_first) as url:
        assert kinds(await run(url, notes), False) == labels(valid=True) - {"only-required"}


async def test_without_notes_queries_are_tried_and_procedures_are_never_called(models):
    calls = []
    async with service(lambda nsid, request: is_valid(models, nsid, request), calls) as url:
        report = await run(url, None)
    assert report[f"contract.{SEARCH}"]["above-max-items.ids"].held
    assert report[f"contract.{SUBMIT}"].verdict == "skip"
    assert SUBMIT not in calls


@pytest.mark.parametrize(
    ("status", "name", "verdict", "broken"),
    [
        (400, "InvalidRequest", "skip", []),
        (400, BY_NSID[SEARCH].errors[0], "skip", []),
        (401, "AuthRequired", "skip", []),
        (500, "InternalServerError", "fail", ["answers"]),
        (503, "NotEnoughResources", "fail", ["answers"]),
        (501, "MethodNotImplemented", "fail", ["served"]),
        (502, "UpstreamFailure", "error", []),
        (502, None, "error", []),
    ],
)
async def test_an_endpoint_that_never_succeeds_never_passes(status, name, verdict, broken):
    async def refusal(nsid, request):
        return web.json_response({"error": name}, status=status)

    async with service(refusal) as url:
        result = (await run(url, None))[f"contract.{SEARCH}"]
    assert (result.verdict, [each.id for each in result.broken]) == (verdict, broken)
    assert verdict != "skip" or "--notes" in result.reason
    assert all(SEARCH in each.findings[0].wire.url for each in result.broken)


async def test_an_endpoint_that_hangs_while_others_answer_fails():
    async def hang(nsid, request):
        await released.wait()

    released = asyncio.Event()
    async with service(hang) as url:
        result = (await run(url, None, timeout=1))[f"contract.{SEARCH}"]
        released.set()
    assert (result.verdict, [each.id for each in result.broken]) == ("fail", ["answers"])


async def test_malformed_writes_never_carry_a_token_that_the_user_cares_about(models, notes):
    async def sound(nsid, request):
        valid = await is_valid(models, nsid, request)
        if nsid == SUBMIT and request.headers.get("Authorization") == f"Bearer {TOKEN}":
            carried.append(valid)
        return valid

    carried = []
    async with service(sound) as url:
        await run(url, notes, disposable_account=False)
    assert carried and all(carried)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[broken", "not valid TOML"),
        ('["com.example.other"]', "com.example.other is no endpoint"),
        (f'["{SUBMIT}"]', "needs an `effect`"),
        (f'["{SEARCH}"]\nauth = "oauth"', rf"{SEARCH}\.auth"),
        (f'["{SEARCH}"]\nparam = 1', rf"{SEARCH}\.param"),
        (f'["{SEARCH}"]\nlive.nope = 1', "nothing at the path nope"),
    ],
)
def test_broken_notes_name_the_cause(tmp_path, text, cause):
    (tmp_path / "notes.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_notes(tmp_path / "notes.toml", CONTRACTS)


def test_records_of_an_unknown_lexicon_round_trip_and_invalid_ones_are_not_sent(rig):
    result = rig.run(mode="mutate", lexicons=SINK_FOLDER, only="record.")[f"record.{RECORD}"]
    assert result["round-trip"].held and result["at-max-size.picture"].held
    assert result.verdict == "pass"
    assert "does not know this lexicon" in result["missing.text"].reason


def test_several_folders_are_checked_together_less_what_is_excluded(rig):
    bookclub = SINK_FOLDER.parents[3] / "examples" / "bookclub" / "lexicons"
    options = {"lexicons": [SINK_FOLDER, bookclub], "exclude": "reading.json", "only": "record."}
    ids = {result.id for result in rig.run(mode="mutate", **options).results}
    assert ids >= {f"record.{RECORD}", "record.com.example.bookclub.club"}
    assert "record.com.example.bookclub.reading" not in ids


def test_a_server_that_alters_records_fails_the_round_trip(rig):
    @fault({}, on="repo.putRecord")
    async def drops_nulls(call):
        if call.json:
            call.json["record"] = {k: x for k, x in call.json["record"].items() if x is not None}

    report = rig.run(drops_nulls, mode="mutate", lexicons=SINK_FOLDER, only="record.")
    (finding,) = report[f"record.{RECORD}"]["round-trip"].findings
    assert finding.note == "nullable.note"


def test_invalid_records_of_a_known_lexicon_must_be_refused(rig, tmp_path):
    @fault({}, on="repo.putRecord")
    async def only_claims_to_validate(call):
        if call.json:
            call.json["validate"] = False
            (await call.success()).json["validationStatus"] = "valid"

    shutil.copy(PIN_FOLDER / "com/atproto/lexicon/schema.json", tmp_path)
    outcomes = [
        rig.run(server, mode="mutate", lexicons=tmp_path).results[0]["missing.lexicon"].held
        for server in (None, only_claims_to_validate)
    ]
    assert outcomes == [True, False]
