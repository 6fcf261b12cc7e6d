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


class Contracts(Sequence[Contract]):
    """The contracts of a generated package. Each module is imported when it is first asked for."""

    def __init__(self, package: str, index: Sequence[tuple[str, str, str]]) -> None:
        """`index` has each endpoint's NSID, type and module."""
        self.types = {nsid: type for nsid, type, _ in index}
        self._modules = {nsid: f"{package}.{module}" for nsid, _, module in index}

    def of(self, nsid: str) -> Contract:
        contract: Contract = import_module(self._modules[nsid]).CONTRACT
        return contract

    def __len__(self) -> int:
        return len(self.types)

    def __getitem__(self, index: Any) -> Any:
        nsids = list(self.types)[index]
        return self.of(nsids) if isinstance(nsids, str) else [*map(self.of, nsids)]
