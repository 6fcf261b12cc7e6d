"""Any name or text in a lexicon gives a module that works, and stays text."""

import ast
import keyword
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

import atcontract
from atcontract.codegen.compile.names import class_names, module_paths
from atcontract.protocol.validation import Problems, dump_json, validate_json
from tests.unit.models.conftest import an_object, ref

NSID = "com.example.thing"
CLASHES = [
    *keyword.kwlist, "match", "type", "type_", "self", "cls", "list", "list_", "str", "int", "bool",
    "bytes", "dict", "json", "copy", "schema", "validate", "model_config", "model_fields", "mro",
    "Config", "config", "__class__", "__init__", "_private", "annotations", "a-b", "a_b", "a.b",
    "aB", "AB", "1", "é", "ﬁ", "fi", "$", "a/b", "a~b", "%41", "field", "Field", "model", "did",
    "Did", "MISSING", "literal", "annotated", "any", "optional", "union", "path", "decimal", "enum",
    "UUID", "exception", "baseModel", "unknown", "blob", "record", "params", "input", "output",
    "listItem", "exampleOtherView", "view", "properties", "$ref", "$defs", "items", "root",
]  # fmt: skip
TEXTS = [
    '"; raise SystemExit #', "'; raise SystemExit #", '"""\nraise SystemExit\n"""', "\\", "\\'",
    "\rraise SystemExit", "\u2028raise SystemExit", "\x0craise SystemExit", "\0", "{{ 1/0 }}", "",
    "']); raise SystemExit #", "\nMain.model_rebuild()\n", "None", "Optional[int]", "a | None, b",
    "\u202e", "\U0001f600", "\\N{DASH}", "# type: ignore", "MISSING", "list[str]", " a ",
]  # fmt: skip


def round_trips(model, data):
    result = validate_json(model, data)
    assert not isinstance(result, Problems), result
    return dump_json(result) == data


def clashing_lexicons():
    """Every name as a definition and as a field, beside the types that it could hide."""
    did = {"type": "string", "format": "did", "maxLength": 9}
    bounded = {"type": "array", "items": {"type": "integer", "minimum": 1}}
    hideable = {"b": {"type": "boolean"}, "y": {"type": "bytes"}, "s": {"type": "string"}}
    fields = {name: ref(f"#{name}") for name in CLASHES}
    return {
        NSID: {
            "main": {
                "type": "query",
                "output": {"encoding": "application/json", "schema": ref("#all")},
            },
            "all": an_object(**fields, zb=bounded, zd=did, zo=ref("com.example.other#view")),
            "required": an_object(**fields, **hideable) | {"required": CLASHES},
            "members": an_object(
                one={"type": "union", "closed": True, "refs": [f"#{name}" for name in CLASHES]}
            ),
        }
        | {
            name: an_object(n={"type": "integer", "const": n}, list=bounded)
            for n, name in enumerate(CLASHES)
        },
        "com.example.other": {"view": an_object(back=ref(f"{NSID}#view"))},
    }


def test_every_name_reaches_its_own_field_and_definition(compile_lexicons):
    lexicons = clashing_lexicons()
    module = compile_lexicons(lexicons)(NSID)
    classes = class_names({"defs": lexicons[NSID]})
    data = {name: {"n": n, "list": [1]} for n, name in enumerate(CLASHES)}
    assert round_trips(module.Required, data | {"b": True, "y": {"$bytes": "YQ"}, "s": ""})
    assert round_trips(module.Output, data | {"zb": [1], "zd": "did:a:b", "zo": {"back": {}}})
    for name, value in data.items():
        assert round_trips(getattr(module, classes[name]), value)
        assert round_trips(module.Members, {"one": {"$type": f"{NSID}#{name}", **value}})
        assert str(validate_json(module.Output, {name: {"n": -1}})).startswith(f"{name}.n: ")


def text_lexicons(texts):
    def string(**keys):
        return {"type": "string", "description": f"Deprecated {text}", **keys}

    lexicons = {}
    for index, text in enumerate(texts):
        name = "x" + "".join(text.replace("#", "").split())
        fields = {
            text: string(const=text),
            "enum": string(enum=[text, "other"], default=text),
            "known": string(knownValues=[text], default=text),
            "named": ref(f"#{name}"),
            "listed": ref("#listed"),
            "member": {"type": "union", "refs": [f"#{name}Object"]},
            "blob": {"type": "blob", "accept": ["a/" + name.replace("/", "")]},
        }
        lexicons[f"com.example.text{index}"] = {
            "main": an_object(**fields) | {"description": text},
            name: string(enum=[text], knownValues=[text], default=text),
            "listed": {"type": "array", "items": string(const=text, knownValues=[text])},
            f"{name}Object": an_object(),
            f"{name}Token": {"type": "token"},
        }
    return lexicons


def test_text_stays_text(compile_lexicons):
    rng = random.Random(4)
    texts = TEXTS + ["".join(rng.choices(TEXTS, k=3)) for _ in range(20)]
    load = compile_lexicons(text_lexicons(texts))
    for index, text in enumerate(texts):
        module = load(f"com.example.text{index}")
        data = {text: text, "enum": text, "named": text, "listed": [text]}
        assert round_trips(module.Main, data)
        for key in (text, "enum", "named"):
            assert isinstance(validate_json(module.Main, {key: text + "!"}), Problems)
        tree = ast.parse(Path(module.__file__).read_bytes())
        calls = {node.func.id for node in ast.walk(tree) if isinstance(node, ast.Call)}
        assert calls == {"Field", "TypeAliasType"}
        assert not any(isinstance(node, ast.Raise) for node in ast.walk(tree))


def test_clashing_nsids_get_modules_of_their_own(compile_lexicons):
    nsids = ["a.b.c", "a.b.c.d", "a.b.C", "a.B.fooBar", "a.b.FooBar", "in.4-x.class", "a.b.import"]
    load = compile_lexicons(
        {nsid: {"main": an_object(id={"type": "string", "const": nsid})} for nsid in nsids}
    )
    for nsid, module in module_paths(nsids).items():
        assert round_trips(load(module).Main, {"id": nsid})


@pytest.mark.parametrize("first", "abc")
def test_lexicons_in_a_circle_import_in_any_order(compile_lexicons, first):
    load = compile_lexicons(
        {
            "x.y.a": {"main": an_object(next={"type": "union", "refs": ["x.y.b"]})},
            "x.y.b": {"main": an_object(next=ref("x.y.c"))},
            "x.y.c": {"main": {"type": "array", "items": ref("x.y.a")}},
        }
    )
    load(f"x.y.{first}")
    model = load("x.y.a").Main
    assert round_trips(model, {"next": {"$type": "x.y.b", "next": [{}]}})
    problems = validate_json(model, {"next": {"$type": "x.y.b", "next": [{"next": 1}]}})
    assert problems[0].path == "next.next[0].next"


APP = """
from atcontract.generated.models.com.atproto.repo import apply_writes, list_records

def count(output: apply_writes.Output) -> int:
    return len(output.results or [])

def following(page: list_records.Output) -> list_records.Params:
    return list_records.Params(repo="a.test", collection="a.b.c", cursor=page.cursor)
"""


def test_awkward_lexicons_and_absent_fields_type_check(compile_lexicons, tmp_path):
    module = compile_lexicons(clashing_lexicons() | text_lexicons(TEXTS))(NSID)
    (tmp_path / "app.py").write_text(APP)
    package = module.__name__.partition(".")[0]
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--follow-imports=silent",
        package,
        "app.py",
    ]
    environment = os.environ | {"MYPYPATH": str(Path(atcontract.__file__).parents[1])}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
