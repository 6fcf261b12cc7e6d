import json
import os
import re
from pathlib import Path
from random import Random

import pytest

from atcontract.codegen.read.document import check_document
from atcontract.codegen.read.files import LexiconFile
from atcontract.codegen.read.lexicons import (
    borrowed,
    read_lexicons,
    read_pin,
    require_valid,
    resolve,
)
from atcontract.codegen.read.parsing import parse_files
from atcontract.protocol.errors import InputError
from tests.unit.codegen.lexicon_files import (
    INTEGER,
    STRING,
    body,
    document,
    edited,
    obj,
    places,
    ref,
    save,
    shuffled,
    union,
)

POST = document(
    main=obj(
        ["b", "a"], a=ref("#part"), b=union("com.example.thing", "lex:com.example.thing#part")
    ),
    part=obj(mood={"type": "string", "knownValues": ["süß", "flat"]}),
)


def error_of(folder):
    with pytest.raises(InputError) as caught:
        read_lexicons(folder)
    return str(caught.value)


def test_refs_are_spelled_out_and_resolve(tmp_path):
    lexicons = read_lexicons(save(tmp_path, POST))
    fields = resolve(lexicons, "com.example.thing#main")["properties"]
    assert fields["a"]["ref"] == "com.example.thing#part"
    assert fields["b"] == {
        "type": "union",
        "refs": ["com.example.thing#main", "com.example.thing#part"],
    }


def test_order_in_the_files_does_not_reach_the_result(tmp_path):
    save(tmp_path, *shuffled(list(read_pin().values()), Random(1)))
    assert json.dumps(read_lexicons(tmp_path)) == json.dumps(read_pin())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    clean = read_lexicons(save(tmp_path, POST))
    text = json.dumps(POST, indent=4, ensure_ascii=False).replace("\n", "\r\n")
    (tmp_path / "com.example.thing.json").unlink()
    (tmp_path / "Thing.JSON").write_bytes(text.encode(encoding))
    assert read_lexicons(tmp_path) == clean


def test_a_whole_number_may_have_a_point(tmp_path):
    lexicons = read_lexicons(save(tmp_path, document(main={**STRING, "maxLength": 30.0})))
    assert repr(resolve(lexicons, "com.example.thing")["maxLength"]) == "30"


def test_other_files_are_passed_over(tmp_path):
    clean = read_lexicons(save(tmp_path, POST))
    save(tmp_path / "node_modules", document("com.example.vendored", main=STRING))
    save(tmp_path / "copy", POST)
    (tmp_path / "package.json").write_text('{"id": "app", "name": "a", "name": "b"}')
    (tmp_path / "list.json").write_text("[1]")
    (tmp_path / "._thing.json").write_bytes(b"\x00\x05\x16\x07")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert read_lexicons(tmp_path) == clean


def test_linked_folders_are_read(tmp_path):
    (save(tmp_path / "own") / "shared").symlink_to(save(tmp_path / "elsewhere", POST))
    assert list(read_lexicons(tmp_path / "own")) == ["com.example.thing"]


def field(schema):
    return document(main=obj(x=schema), word=STRING, mark={"type": "token"})


def query(**parts):
    return document(main={"type": "query", **parts})


X = "$.defs.main.properties.x"
MALFORMED = [
    (document(), "$.defs: a lexicon needs"),
    ({**POST, "lexicon": 2}, "$.lexicon: expected language version 1, found 2"),
    ({**POST, "lexicon": True}, "$.lexicon: expected"),
    ({"id": "com.example.thing", "defs": {"main": STRING}}, '$: "lexicon" is missing'),
    (document(other={"type": "query"}), '$.defs.other: a query must be named "main"'),
    (document(**{"#main": STRING}), "$.defs.#main: expected a name"),
    (document(main=union()), "$.defs.main: the type union cannot be a named"),
    (document(main=obj(["gone"])), '$.defs.main.required: "gone" is not among'),
    (field({"type": "float"}), f"{X}.type: expected"),
    (field({"type": "array"}), f'{X}: "items" is missing'),
    (field({**STRING, "format": "email"}), f"{X}.format: expected"),
    (
        field({**STRING, "maxLength": "5"}),
        f'{X}.maxLength: expected an integer, found "5"',
    ),
    (field({**STRING, "const": "\ud800"}), f"{X}.const: expected a Unicode string"),
    (field({**STRING, "const": "a", "default": "a"}), f'{X}: "const" and "default"'),
    (field({**STRING, "enum": []}), f"{X}: an empty enum"),
    (field({**INTEGER, "enum": [1, True]}), f"{X}.enum[1]: expected an integer"),
    (field({**INTEGER, "minimum": 2, "maximum": 1}), f'{X}: "minimum" is above'),
    (field({"type": "blob", "accept": ["text/ht*"]}), f"{X}.accept[0]: expected"),
    (field(union(closed=True)), f"{X}: a closed union needs"),
    (field(ref("word")), f"{X}.ref: expected NSID"),
    (field(ref("#gone")), f"{X}: com.example.thing#gone dangles"),
    (field(union("#main", "com.example.gone")), f"{X}: com.example.gone#main dangles"),
    (field(ref("com.atproto.repo.gone")), f"{X}: com.atproto.repo.gone#main dangles"),
    (field(ref("#mark")), f"{X}: com.example.thing#mark has type token"),
    (field(union("#word")), f"{X}: com.example.thing#word has type string"),
    (query(input=body(obj())), "$.defs.main: only a procedure"),
    (query(output={}), '$.defs.main.output: "encoding" is missing'),
    (query(errors=[{"name": "Two words"}]), "$.defs.main.errors[0].name: expected"),
    (
        query(
            parameters={"type": "params", "properties": {"x": {"type": "array", "items": obj()}}}
        ),
        "$.defs.main.parameters.properties.x.items: a parameter is",
    ),
    (
        document(main={"type": "record", "key": "uuid", "record": obj()}),
        "$.defs.main.key: expected",
    ),
]


@pytest.mark.parametrize(("raw", "message"), MALFORMED)
def test_a_malformed_lexicon_is_named_by_file_and_path(tmp_path, raw, message):
    place = re.escape(str(tmp_path / "com.example.thing.json")) + r":\d+: "
    assert re.match(place + re.escape(message), error_of(save(tmp_path, raw)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(POST)[:-9], "not valid JSON: "),
        ("", "not valid JSON: "),
        ("[" * 100_000, "not valid JSON: "),
        (json.dumps([POST]), "an array of lexicons"),
        (json.dumps(POST).replace('"part": ', '"main": '), '"main" appears twice'),
        (json.dumps(document(main=STRING)), "defines com.example.thing differently"),
    ],
    ids=["cut short", "empty", "too deep", "array", "repeated key", "repeated id"],
)
def test_a_damaged_file_is_reported_not_dropped(tmp_path, content, message):
    (save(tmp_path, POST) / "other.json").write_text(content)
    error = error_of(tmp_path)
    assert "other.json" in error
    assert message in error


def test_deep_nesting_is_refused(tmp_path):
    schema = STRING
    for _ in range(100):
        schema = {"type": "array", "items": schema}
    assert "nested more than 64 levels" in error_of(save(tmp_path, document(main=schema)))


def test_a_folder_without_lexicons_is_an_error(tmp_path):
    assert "holds no lexicon" in error_of(tmp_path)
    assert "is not a folder" in error_of(tmp_path / "missing")


def test_refs_into_com_atproto_are_borrowed_from_the_pin(tmp_path):
    save(tmp_path, document(main=obj(x=ref("com.atproto.admin.defs#accountView"))))
    own = read_lexicons(tmp_path)
    assert list(own) == ["com.example.thing"]
    assert list(borrowed(own)) == ["com.atproto.admin.defs", "com.atproto.server.defs"]
    assert "handle" in resolve(own, "com.atproto.admin.defs#accountView")["properties"]


def test_a_folders_own_copy_wins_over_the_pin(tmp_path):
    strong_ref = "com.atproto.repo.strongRef"
    own = read_lexicons(save(tmp_path, field(ref(strong_ref)), document(strong_ref, main=STRING)))
    assert resolve(own, f"{strong_ref}#main") == STRING
    assert borrowed(own) == {}


def test_any_damage_gives_a_result_or_an_input_error():
    random, refused = Random(2), 0
    for raw in random.choices(list(read_pin().values()), k=1500):
        path, _ = random.choice(list(places(raw))[1:])
        junk = random.choice([..., None, True, -1, 1.5, "", "#", "ref", [], [[]], {}, {"type": {}}])
        try:
            file = LexiconFile("f", json.dumps(edited(raw, path, junk)).encode())
            require_valid(parse_files([file], "f"))
        except InputError as error:
            assert re.fullmatch(r"f:1: \$.*", str(error).splitlines()[-1])
            refused += 1
    assert refused > 1000


@pytest.mark.skipif("ATCONTRACT_INTEROP" not in os.environ, reason="needs the interop vectors")
def test_interop_vectors():
    folder = Path(os.environ["ATCONTRACT_INTEROP"], "lexicon")
    valid = [case["lexicon"] for case in json.loads((folder / "lexicon-valid.json").read_bytes())]
    valid += [json.loads(path.read_bytes()) for path in folder.glob("catalog/*.json")]
    invalid = json.loads((folder / "lexicon-invalid.json").read_bytes())
    assert valid and invalid
    for raw in valid:
        assert check_document(raw).faults == []
    for case in invalid:
        assert check_document(case["lexicon"]).faults, case["name"]
