"""Turns a contract and its note into a check."""

from collections.abc import Iterable, Mapping
from functools import partial

from atcontract.client.errors import NeedsOption
from atcontract.runner.check import Check, Needs
from atcontract.runner.context import Context
from atcontract.runner.contracts.audit import audit
from atcontract.runner.contracts.calls import EndpointCalls
from atcontract.runner.contracts.contract import Contract
from atcontract.runner.contracts.expectations import of_answers, of_variant, variants_of
from atcontract.runner.contracts.note import MODE_OF, Note, Setup
from atcontract.runner.contracts.request import RequestData, sample_request
from atcontract.runner.contracts.stream import try_stream

_RATIONALE = (
    "Clients are generated from this lexicon. They send whatever it allows, "
    "and fail on any answer that it does not."
)


def contract_checks(contracts: Iterable[Contract], notes: Mapping[str, Note]) -> list[Check]:
    return [_check(contract, notes.get(contract.nsid)) for contract in contracts]


def guessed_note(contract: Contract) -> Note:
    """For a query or subscription: no credentials, and values made from the schema."""

    async def build(setup: Setup) -> RequestData:
        return RequestData(sample_request(contract).params, guessed=True)

    return Note("read", "none", build, role="service")


def _check(contract: Contract, given: Note | None) -> Check:
    called = given is not None or contract.type != "procedure"
    note = given or (guessed_note(contract) if called else Note("read", "none", _never_called))

    async def body(ctx: Context) -> None:
        if contract.type == "subscription":
            await try_stream(ctx, contract, note)
        else:
            await EndpointCalls(ctx, contract, note).run()

    variants = [of_variant(contract, note, variant) for variant in variants_of(contract, note)]
    whose = "" if note.role in ("pds", "service") else f"{note.role} "
    return Check(
        id=f"contract.{contract.nsid}",
        title=f"The {whose}{contract.type} keeps to its lexicon.",
        tier=1,
        mode=MODE_OF[note.effect],
        authority="lexicon",
        rationale=_RATIONALE,
        expectations=[*variants, *of_answers(contract, note)],
        body=body,
        # Even asking whether it is served is a call.
        requires=Needs(endpoints=[contract.nsid] if called and not note.must_be_served else []),
        endpoint=contract.nsid,
        audit=partial(audit, contract) if contract.type in ("query", "procedure") else None,
    )


async def _never_called(setup: Setup) -> RequestData:
    raise NeedsOption("a procedure is called only if a note says what it changes: see --notes")
