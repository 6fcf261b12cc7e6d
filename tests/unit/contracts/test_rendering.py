"""A contract's diff reads as the lexicon's changelog."""

import ast
import copy
import difflib
from functools import reduce
from operator import getitem

import pytest

from atcontract.codegen.compile.contracts import render_contracts
from atcontract.codegen.compile.generate import render
from atcontract.codegen.compile.variants import derive_contract
from atcontract.codegen.read.lexicons import read_pin
from atcontract.generated.contracts import CONTRACTS
from atcontract.protocol.errors import InputError
from tests.live.contracts.corpus import SINK

SEARCH = "com.example.sink.search"


def lines(lexicons):
    return [
        line.strip()
        for source in render_contracts(lexicons, "app").values()
        for line in source.splitlines()
    ]


def changed(edit):
    after = copy.deepcopy(SINK)
    edit(after[SEARCH]["defs"]["main"])
    return [line for line in difflib.ndiff(lines(SINK), lines(after)) if line[0] in "+-"]


def params(main):
    return main["parameters"]["properties"]


@pytest.mark.parametrize(
    ("edit", "diff"),
    [
        (
            lambda main: params(main)["ids"].update(maxLength=5),
            [
                '- v.at_max_items("ids", 2),',
                '+ v.at_max_items("ids", 5),',
                '- v.above_max_items("ids", 2),',
                '+ v.above_max_items("ids", 5),',
            ],
        ),
        (
            lambda main: params(main).update(tag={"type": "string"}),
            ['+ v.optional("tag", "text"),'],
        ),
        (lambda main: main["errors"].append({"name": "TooSlow"}), ['+ "TooSlow",']),
        (lambda main: main.update(description="Deprecated."), ["+ deprecated=True,"]),
        (lambda main: main.update(description="Reworded."), []),
        (lambda main: params(main)["exact"].pop("default"), ['- v.at_default("exact", False),']),
        (
            lambda main: main["output"].update(encoding="text/csv"),
            ['- output="application/json",', '+ output="text/csv",'],
        ),
    ],
)
def test_a_change_touches_only_the_lines_that_it_means(edit, diff):
    assert changed(edit) == diff


def changeable():
    """One of each part that only the models can show, since no request carries it."""
    reply = {"type": "object", "properties": {"state": {"type": "string"}}}
    output = {"encoding": "application/json", "schema": reply}
    message = {"schema": {"type": "union", "refs": ["a.b.stream#one"]}}
    record = {"type": "object", "properties": {}}
    definitions = {
        "a.b.query": {"main": {"type": "query", "output": output}},
        "a.b.record": {"main": {"type": "record", "key": "tid", "record": record}},
        "a.b.stream": {
            "main": {"type": "subscription", "message": message},
            "one": record,
            "two": record,
        },
    }
    return {nsid: {"lexicon": 1, "id": nsid, "defs": defs} for nsid, defs in definitions.items()}


STATE = ("a.b.query", "defs", "main", "output", "schema", "properties", "state")


@pytest.mark.parametrize(
    ("place", "change"),
    [
        (STATE, {"knownValues": ["open"]}),
        (STATE, {"default": "open"}),
        (("a.b.record", "defs", "main"), {"key": "any"}),
        (("a.b.stream", "defs", "main", "message", "schema"), {"refs": ["a.b.stream#two"]}),
        (("a.b.stream", "defs", "main", "message", "schema"), {"closed": True}),
        (("a.b.stream", "defs"), {"three": {"type": "token"}}),
    ],
    ids=lambda value: next(iter(value)),
)
def test_a_change_outside_requests_shows_in_the_models(place, change):
    after = changeable()
    reduce(getitem, place, after).update(change)
    assert render(after, "app") != render(changeable(), "app")


def test_the_committed_modules_load_as_what_was_derived():
    def spelled(contract):
        return [(each.id, each.constraint, each.detail) for each in contract.variants]

    assert len(CONTRACTS) == 86
    for contract in CONTRACTS:
        assert spelled(contract) == spelled(derive_contract(read_pin(), contract.nsid, "unused"))


def test_text_in_a_lexicon_stays_text():
    hostile = "\"'''), exit(1), (\n{{ 7 * 7 }}\N{RIGHT-TO-LEFT OVERRIDE}\\"
    lexicons = copy.deepcopy({SEARCH: SINK[SEARCH]})
    main = lexicons[SEARCH]["defs"]["main"]
    params(main)[hostile] = {"type": "string", "default": hostile, "knownValues": [hostile]}
    main["errors"] = [{"name": hostile}]
    main["output"]["encoding"] = hostile
    source = render_contracts(lexicons, "app")["contracts/com/example/sink/search.py"]
    names = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
    assert names == {"CONTRACT", "query", "v"}
    module = {}
    exec(source, module)
    assert (module["CONTRACT"].errors, module["CONTRACT"].output) == ([hostile], hostile)
    assert all(variant.statement for variant in module["CONTRACT"].variants)


def procedure_over(definitions):
    body = {"encoding": "application/json", "schema": {"type": "ref", "ref": "a.b.c#level0"}}
    return {"a.b.c": {"defs": {"main": {"type": "procedure", "input": body}, **definitions}}}


def test_a_definition_that_requires_itself_is_named():
    field = {"type": "ref", "ref": "a.b.c#level0"}
    loop = {"type": "object", "required": ["next"], "properties": {"next": field}}
    with pytest.raises(InputError, match=r"a\.b\.c#level0 requires itself"):
        render_contracts(procedure_over({"level0": loop}), "app")


def test_nesting_that_multiplies_without_bound_is_refused():
    definitions = {"level30": {"type": "object", "properties": {}}}
    for depth in range(30):
        field = {"type": "ref", "ref": f"a.b.c#level{depth + 1}"}
        definitions[f"level{depth}"] = {"type": "object", "properties": {"a": field, "b": field}}
    with pytest.raises(InputError, match="over 20000 variants"):
        render_contracts(procedure_over(definitions), "app")
