"""Rendering one contract module for each endpoint."""

from importlib.resources import files

import black
from jinja2 import StrictUndefined, Template

from atcontract.codegen.compile.names import module_paths
from atcontract.codegen.compile.renderer import Renderer
from atcontract.codegen.compile.variants import derive_contract
from atcontract.codegen.read.grammar import ENDPOINT_TYPES
from atcontract.codegen.read.lexicons import Lexicons, main_type
from atcontract.runner.contracts.variants import Variant

# However long it is, a variant keeps to one line, so that a diff lists variants.
_STYLE = black.Mode(line_length=1_000_000)

_INDEX = """from atcontract.runner.contracts.contract import Contracts

CONTRACTS = Contracts(__name__, [{modules}],)
"""


def render_contracts(
    lexicons: Lexicons, package: str, renderer: Renderer | None = None
) -> dict[str, str]:
    """The source of `package`.contracts, by path relative to `package`."""
    source = files("atcontract.codegen.compile").joinpath("contract.py.jinja2").read_text("utf-8")
    template = Template(
        source, trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    )
    modules = {
        nsid: module
        for nsid, module in module_paths(lexicons).items()
        if main_type(lexicons[nsid]) in ENDPOINT_TYPES
    }
    sources: dict[str, str] = {}
    for nsid, module in modules.items():
        path = f"contracts/{module.replace('.', '/')}.py"
        contract = derive_contract(lexicons, nsid, f"{package}.models.{module}")
        # Text from a lexicon enters the module only through `_literal`.
        sources[path] = template.render(contract=contract, literal=_literal, call=_call)
    index = [(nsid, main_type(lexicons[nsid]), modules[nsid]) for nsid in modules]
    listed = "".join(f"{_literal(entry)}," for entry in index)
    sources["contracts/__init__.py"] = _INDEX.format(modules=listed)
    formatted = (renderer or Renderer()).map(_formatted, [(text,) for text in sources.values()])
    return dict(sorted(zip(sources, formatted, strict=True)))


def _formatted(source: str) -> str:
    return black.format_str(source, mode=_STYLE)


def _literal(value: object) -> str:
    """In black's quotes where that is simple, as black goes twice over what it changes."""
    text = ascii(value)
    return text if '"' in text else text.replace("'", '"')


def _call(variant: Variant) -> str:
    positional = [variant.path, *variant.constraint] if variant.path or variant.constraint else []
    named = [f"{name}={_literal(value)}" for name, value in variant.detail.items()]
    return f"v.{variant.kind.name}({', '.join([*map(_literal, positional), *named])})"
