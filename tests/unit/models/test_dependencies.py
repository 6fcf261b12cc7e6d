"""`generate` on sets that lean on other people's lexicons, and on sets that grow."""

import pytest

from atcontract.protocol.validation import Problems, dump_json, validate_json
from tests.unit.codegen.lexicon_files import (
    INTEGER,
    STRING,
    body,
    cli,
    document,
    obj,
    record,
    ref,
    save,
    union,
)


def definitions(*documents):
    return {each["id"]: each["defs"] for each in documents}


def test_a_ref_into_the_makers_namespaces_compiles_offline(compile_lexicons, tmp_path):
    facets = {"type": "array", "items": ref("app.bsky.richtext.facet")}
    asked = ref("app.bsky.feed.getLikes#like")
    model = compile_lexicons(definitions(record(facets=facets, like=asked)))(
        "com.example.thing"
    ).Record
    link = {"$type": "app.bsky.richtext.facet#link", "uri": "https://example.com"}
    facet = {"index": {"byteStart": 0, "byteEnd": 1}, "features": [link]}
    data = {"$type": "com.example.thing", "facets": [facet]}
    assert dump_json(validate_json(model, data)) == data
    link["uri"] = "no uri"
    assert validate_json(model, data)[0].path == "facets[0].features[0].uri"
    assert list(tmp_path.glob("*/models/app/bsky/feed/get_likes.py"))
    assert not list(tmp_path.glob("*/contracts/app"))


def test_an_older_copy_gains_what_a_borrowed_lexicon_needs(compile_lexicons):
    older = document("app.bsky.actor.defs", profileView=obj(n=INTEGER))
    load = compile_lexicons(definitions(record(post=ref("app.bsky.feed.defs#postView")), older))
    problems = validate_json(load("app.bsky.feed.defs").PostView, {"author": {"did": "x"}})
    assert "author.did" in [problem.path for problem in problems]
    assert not isinstance(validate_json(load("app.bsky.actor.defs").ProfileView, {}), Problems)


def test_every_folder_is_compiled(tmp_path):
    own = save(tmp_path / "own", record(bed=ref("net.example.bed")))
    vendor = save(tmp_path / "vendor", document("net.example.bed", main=obj()))
    out = tmp_path / "out"
    assert cli("generate", "--lexicons", own, "--lexicons", vendor, "--out", out).exit_code == 0
    assert {path.name for path in out.glob("models/*/example/[a-z]*.py")} == {"thing.py", "bed.py"}


def test_all_faults_come_at_once_and_their_files_can_be_excluded(tmp_path):
    faulty = record(
        "com.example.draft",
        required=["gone", "a"],
        a={"type": "float"},
        b={**STRING, "maxLength": "5", "format": "url"},
        c=ref("#gone"),
        d=union("net.example.one", "net.example.two"),
        e={**INTEGER, "minimum": 2, "maximum": 1},
    )
    folder = save(tmp_path / "lexicons", record(), faulty)
    (save(folder / "old") / "cut.json").write_text("{\n[")
    command = ("generate", "--lexicons", folder, "--out", tmp_path / "out")
    heading, *lines = cli(*command).stderr.splitlines()
    assert heading.startswith("Error: 9 faults.")
    for part in ('"float"', '"5"', '"url"', "#gone", ".one", ".two", "is above", '"gone" is not'):
        assert sum(part in line for line in lines) == 1, part
    assert "cut.json:2: $: not valid JSON" in lines[-1]
    assert cli(*command, "--exclude", "*.draft", "--exclude", "old/").exit_code == 0


def test_a_longer_nsid_leaves_the_import_where_it_was(compile_lexicons):
    tags = {"type": "array", "items": STRING}
    packet = record("org.example.packet", tags=tags, label=ref("org.example.packet.list"))
    label = record("org.example.packet.list", packet=ref("org.example.packet"))
    query = document("org.example.packet.list.get", main={"type": "query"})
    assert compile_lexicons(definitions(record("org.example.packet")))("org.example.packet").Record
    for first in ("org.example.packet", "org.example.packet.list"):
        load = compile_lexicons(definitions(packet, label, query))
        load(first)
        built = load("org.example.packet").Record(label=load("org.example.packet.list").Record())
        assert dump_json(built)["label"] == {"$type": "org.example.packet.list"}
    assert compile_lexicons(definitions(record("org.example.packet")))("org.example.packet").Record


def test_an_nsid_that_differs_only_in_case_cannot_take_a_module(tmp_path):
    command = ("generate", "--lexicons", tmp_path / "lexicons", "--out", tmp_path / "out")
    save(tmp_path / "lexicons", record("com.example.getUrl"))
    assert cli(*command).exit_code == 0
    save(tmp_path / "lexicons" / "more", record("com.example.getURL"))
    assert "the module of com.example.getUrl, so nothing was written" in cli(*command).stderr


def doubling(levels, link):
    chain = {f"d{n}": link(f"#d{n + 1}") for n in range(levels)}
    main = {"type": "procedure", "input": body(ref("#d0"))}
    return document(main=main, **chain, **{f"d{levels}": obj()})


@pytest.mark.parametrize(
    "lexicon",
    [
        doubling(40, lambda to: obj("ab", a=ref(to), b=ref(to))),
        doubling(40, lambda to: obj("ab", a=union(to), b=union(to))),
        doubling(4, lambda to: {"type": "array", "minLength": 9999, "items": ref(to)}),
        doubling(2000, lambda to: obj("a", a=ref(to))),
    ],
    ids=["refs", "unions", "arrays", "chain"],
)
def test_refs_that_multiply_are_refused(tmp_path, lexicon):
    folder = save(tmp_path / "lexicons", lexicon)
    for command in (
        ("generate", "--out", tmp_path / "out", "--lexicons", folder),
        ("diff", save(tmp_path / "old"), folder),
        ("check", "http://localhost:1", "--lexicons", folder),
    ):
        result = cli(*command)
        assert (result.exit_code, "over 20,000 parts" in result.output) == (2, True), command
