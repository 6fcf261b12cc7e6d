"""Rendering pydantic models, one module for each lexicon."""

import json
import re
import warnings
from collections import defaultdict
from pathlib import Path

import datamodel_code_generator as generator
from datamodel_code_generator.format import Formatter

from atcontract.codegen.compile import names
from atcontract.codegen.compile.json_schema import FIELDS, LexiconSchema
from atcontract.codegen.compile.renderer import Renderer
from atcontract.codegen.read.document import Node
from atcontract.codegen.read.lexicons import PIN_NAMESPACE, Lexicons, borrowed, read_pin

OWN_MODULE = "_own"

# Models are built on first use, when the imports at the foot of their module have run.
_EAGER_BUILD = re.compile(r"^\w+\.model_rebuild\(\)$", re.MULTILINE)
# A field's line, cut into string literals and the places where it names pydantic's sentinel.
_OPTIONAL_FIELD = re.compile(r"^    \w+: .* = MISSING$", re.MULTILINE)
_SENTINEL = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|\bMISSING\b(?=.)""")


def render_models(lexicons: Lexicons, package: str, renderer: Renderer) -> dict[str, str]:
    """Source text by path, relative to the folder of `package`.

    The models of the pin ship with atcontract. Other lexicons that are borrowed get theirs here.
    """
    reached = lexicons | borrowed(lexicons)
    pinned = {n for n in reached.keys() - lexicons.keys() if n.startswith(PIN_NAMESPACE)}
    modules = names.module_paths(reached.keys() - pinned)
    # Beside `a.b.c.list`, the module of `a.b.c` is a package, where `list` names the submodule. So
    # its models go into a module of their own, and the package imports them.
    packages = {m[:dot] for m in modules.values() for dot, c in enumerate(m) if c == "."}
    homes = {n: f"{m}.{OWN_MODULE}" if m in packages else m for n, m in modules.items()}
    origins = {nsid: f"{package}.models.{home}" for nsid, home in homes.items()}
    if pinned:
        pin_modules = names.module_paths(read_pin())
        origins |= {nsid: f"atcontract.generated.models.{pin_modules[nsid]}" for nsid in pinned}
    classes = {nsid: names.class_names(document) for nsid, document in reached.items()}
    schemas = [LexiconSchema(reached[nsid], classes) for nsid in modules]
    bodies = renderer.map(
        _render, [(n, s.definitions) for n, s in zip(modules, schemas, strict=True)]
    )
    files = {}
    for nsid, schema, body in zip(modules, schemas, bodies, strict=True):
        source = body.replace(schema.ref_prefix, "")
        if schema.imports:
            source += "\n\n# Imported last, because lexicons may refer to each other in a circle.\n"
        for ref, alias in sorted(schema.imports.items()):
            target, _, definition = ref.partition("#")
            name = classes[target][definition]
            source += f"from {origins[target]} import {name} as {alias}  # noqa: E402\n"
        files[f"models/{homes[nsid].replace('.', '/')}.py"] = source
        if homes[nsid] != modules[nsid]:
            exports = (f"from {origins[nsid]} import {n} as {n}\n" for n in schema.definitions)
            path = f"models/{modules[nsid].replace('.', '/')}.py"
            files[path] = "".join((_header(nsid), *exports))
    return files


def _header(nsid: str) -> str:
    return f'"""Models of {nsid}."""\n'


def _render(nsid: str, definitions: dict[str, Node]) -> str:
    if not definitions:
        return _header(nsid)
    # It warns that users must depend on Jinja2 themselves, as the `generate` extra does.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        source = _run_generator(_header(nsid), definitions)
    return _with_absent(_EAGER_BUILD.sub("", source)).rstrip() + "\n"


def _with_absent(source: str) -> str:
    """Put our marker of an absent field, which is falsy, in place of pydantic's."""

    def respell(field: re.Match[str]) -> str:
        line = _SENTINEL.sub(lambda token: token[1] or "AbsentType", field[0])
        return line.removesuffix("MISSING") + "ABSENT"

    source, count = _OPTIONAL_FIELD.subn(respell, source)
    if count:
        source = source.replace("from pydantic import MISSING\n", "", 1)
        source = source.replace("from pydantic import MISSING, ", "from pydantic import ", 1)
        source = source.replace(f"{FIELDS} import ", f"{FIELDS} import ABSENT, AbsentType, ", 1)
    return source


def _run_generator(header: str, definitions: dict[str, Node]) -> str:
    keys = (key for node in definitions.values() for key in node.get("properties", ()))
    # A named string can list dozens of known values, so the template gives each its own line.
    known = {name: {"known": node.pop("examples", ())} for name, node in definitions.items()}
    source = generator.generate(
        json.dumps({"$defs": definitions}),
        input_file_type=generator.InputFileType.JsonSchema,
        output_model_type=generator.DataModelType.PydanticV2BaseModel,
        target_python_version=generator.PythonVersion.PY_311,
        target_pydantic_version=generator.TargetPydanticVersion("2.14"),
        custom_template_dir=Path(__file__).with_name("model_templates"),
        custom_file_header=header,
        extra_template_data=defaultdict(dict, known),
        custom_class_name_generator=lambda name: name[:1].upper() + name[1:],
        base_class=f"{FIELDS}.Model",
        aliases=names.field_aliases(keys),
        allow_remote_refs=False,
        strict_refs=True,
        skip_root_model=True,
        keep_model_order=True,
        keep_self_referencing_array_items=True,
        use_missing_sentinel=True,
        strict_nullable=True,
        field_constraints=True,
        use_annotated=True,
        use_type_alias=True,
        use_schema_description=True,
        use_single_line_docstring=True,
        use_double_quotes=True,
        enum_field_as_literal=generator.LiteralType.All,
        # One field a line, however long, so that a diff shows which field changed.
        formatters=[Formatter.BUILTIN],
        builtin_format_line_length=100_000,
    )
    assert isinstance(source, str)
    return source
