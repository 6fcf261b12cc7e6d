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
from atcontract.codegen.read.document import Node
from atcontract.codegen.read.lexicons import Lexicons, borrowed, read_pin

# Models are built on first use, when the imports at the foot of their module have run.
_EAGER_BUILD = re.compile(r"^\w+\.model_rebuild\(\)$", re.MULTILINE)


def render_models(lexicons: Lexicons, package: str) -> dict[str, str]:
    """Source text by path, relative to the folder of `package`."""
    modules = names.module_paths(lexicons)
    origins = {nsid: f"{package}.models.{module}" for nsid, module in modules.items()}
    if pinned := borrowed(lexicons):
        pin_modules = names.module_paths(read_pin())
        origins |= {nsid: f"atcontract.generated.models.{pin_modules[nsid]}" for nsid in pinned}
    classes = {nsid: names.class_names(document) for nsid, document in (lexicons | pinned).items()}
    files = {}
    for nsid, module in modules.items():
        schema = LexiconSchema(lexicons[nsid], classes)
        source = f'"""Models of {nsid}."""\n'
        if schema.definitions:
            # It warns that users must depend on Jinja2 themselves, as the `generate` extra does.
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                source = _render(source, schema.definitions).replace(schema.ref_prefix, "")
        if schema.imports:
            source += "\n\n# Imported last, because lexicons may refer to each other in a circle.\n"
        for ref, alias in sorted(schema.imports.items()):
            target, _, definition = ref.partition("#")
            name = classes[target][definition]
            source += f"from {origins[target]} import {name} as {alias}  # noqa: E402\n"
        files[f"models/{module.replace('.', '/')}.py"] = source
    return files


def _render(header: str, definitions: dict[str, Node]) -> str:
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
    return _EAGER_BUILD.sub("", source).rstrip() + "\n"
