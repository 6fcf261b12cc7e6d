"""What a generated contract module holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from typing import Any, Literal

from atcontract.runner.contracts import paths
from atcontract.runner.contracts.variants import OF_ITEMS, SAMPLED, Variant

JSON = "application/json"


@dataclass(frozen=True, eq=False)
class Contract:
    """What a lexicon says of one endpoint or record type, as requests to accept and to reject."""

    type: Literal["query", "procedure", "subscription", "record"]
    nsid: str
    models: str
    """The module of its models. It is imported only when an answer needs validating."""
    accepts: Sequence[Variant]
    rejects: Sequence[Variant] = ()
    input: str | None = None
    output: str | None = None
    errors: Sequence[str] = ()
    pages: str | None = None
    """The output field that `cursor` pages through."""
    deprecated: bool = False

    @property
    def variants(self) -> list[Variant]:
        return [*self.accepts, *self.rejects]

    @cached_property
    def sampled(self) -> dict[str, Variant]:
        """The variants that bring a value into the request, by path."""
        return {variant.path: variant for variant in self.accepts if variant.kind in SAMPLED}

    def control(self, variant: Variant) -> Variant:
        """The valid request that `variant` is one edit away from."""
        path = paths.join(variant.path, paths.ITEM) if variant.kind in OF_ITEMS else variant.path
        nearest = (step for step in reversed(paths.lineage(path)) if step in self.sampled)
        return self.sampled[next(nearest, "")]

    def model(self, name: str) -> Any:
        """The model called `name`, or None where the lexicon gives no schema."""
        return getattr(import_module(self.models), name, None)


query = partial(Contract, "query")
procedure = partial(Contract, "procedure")
subscription = partial(Contract, "subscription")


def load(package: str, modules: Sequence[str]) -> tuple[Contract, ...]:
    return tuple(import_module(f"{package}.{module}").CONTRACT for module in modules)
