"""Tells values that a server has to accept from placeholders, which are merely well-formed."""

from collections.abc import Collection

from atcontract.runner.contracts import paths
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import Contract
from atcontract.runner.contracts.request import RequestData, apply
from atcontract.runner.contracts.variants import Variant

# The lexicon itself names these values.
_NAMED = {v.boolean, v.at_default, v.at_const, v.in_enum, v.known_value, v.at_minimum, v.at_maximum}


def sends_placeholder(
    contract: Contract, variant: Variant, base: RequestData, free: Collection[str]
) -> bool:
    """Whether a positive variant sends a value that refers to nothing, such as a sample CID."""
    if variant.kind is v.only_required:
        return base.guessed
    edits_freely = variant.kind in _NAMED or variant.kind is v.unknown_field or variant.path in free
    if variant.kind.edit and not edits_freely:
        return True
    before = base
    for path in paths.lineage(variant.path):
        if path in contract.sampled:
            after = apply(contract, contract.sampled[path], base)
            if after != before and path not in base.live and not _any_will_do(contract, path, free):
                return True
            before = after
    return False


def _any_will_do(contract: Contract, path: str, free: Collection[str]) -> bool:
    named = any(variant.path == path and variant.kind in _NAMED for variant in contract.accepts)
    return named or path in free or isinstance(contract.sampled[path].constraint[0], bool)
