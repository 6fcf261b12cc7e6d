"""What a contract expects, and at which level."""

from collections.abc import Iterator

from atcontract.runner.check import Expectation, Level, must, should
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import JSON, Contract
from atcontract.runner.contracts.note import Note
from atcontract.runner.contracts.variants import Variant

ANSWERS = "answers"
SERVED = "served"
OUTPUT = "output"
CONTENT_TYPE = "content-type"
ENVELOPE = "error-envelope"
NO_CRASH = "no-server-error"
PAGINATION = "pagination"

# The specification words these as advice, whatever the endpoint.
_ADVISED = {
    v.unknown_field: ["LEX-13"],
    v.unknown_member: ["LEX-12"],
    v.unknown_value: [],
    v.boolean: ["XRPC-05"],
    v.declared_error: ["XRPC-10"],
}


def variants_of(contract: Contract, note: Note) -> list[Variant]:
    """The contract's variants that apply to this endpoint, and the errors that its note knows."""
    demands_credentials = note.auth != "none" and not note.auth_optional
    applicable = [
        variant
        for variant in contract.variants
        if demands_credentials or variant.kind not in v.CREDENTIALS
    ]
    errors = [
        v.declared_error(path, value, name=name)
        for name, (path, value) in note.errors.items()
        if name in contract.errors
    ]
    return applicable + errors


def of_variant(contract: Contract, note: Note, variant: Variant) -> Expectation:
    kind = variant.kind
    if kind in _ADVISED:
        level, rules = should, _ADVISED[kind]
    elif kind in v.CREDENTIALS:
        level, rules = must, ["XRPC-29"] if note.auth == "admin" else []
    elif kind.valid:
        # Beyond reading and writing repositories, a server may refuse as a matter of policy.
        core = note.effect in ("read", "write") and note.auth != "admin"
        level, rules = must if core and note.role in ("pds", "service") else should, []
    else:
        level, rules = should, ["XRPC-02" if kind is v.wrong_method else "XRPC-15"]
    cites = [_source(contract), *rules]
    return level(variant.id, variant.statement, cites=cites, kind=kind.label)


def may_refuse_the_base(contract: Contract, note: Note) -> bool:
    """Whether refusing the plainest request can be sound, so that crashing needs its own rule."""
    firm = of_variant(contract, note, contract.sampled[""]).level == "must"
    return not firm or note.role == "service"


def of_answers(contract: Contract, note: Note) -> Iterator[Expectation]:
    def expectation(level: Level, id: str, rule: str, *rules: str) -> Expectation:
        return Expectation(id, level, rule, (_source(contract), *rules), kind=id)

    if note.must_be_served:
        yield expectation("must", SERVED, "The service serves this endpoint of its own lexicons.")
    if may_refuse_the_base(contract, note):
        rule = "A valid request gets an answer, and not a 5xx, even where it may be refused."
        yield expectation("must", ANSWERS, rule)
    if contract.type == "subscription":
        yield expectation("must", OUTPUT, "Messages match the lexicon.", "LEX-02")
    if contract.type not in ("query", "procedure"):
        return
    if contract.output == JSON:
        yield expectation("must", OUTPUT, "Every successful answer matches the lexicon.", "LEX-01")
    if contract.output == "*/*":
        yield expectation("should", CONTENT_TYPE, "Successful answers declare a type.", "XRPC-14")
    elif contract.output:
        rule = f"Successful answers have the content type {contract.output}."
        yield expectation("must", CONTENT_TYPE, rule, "LEX-01")
    rule = "Every refusal is a JSON object that names its error."
    yield expectation("should", ENVELOPE, rule, "XRPC-07", "XRPC-08", "XRPC-09")
    rule = "No request, whichever check sends it, is answered with a server error."
    yield expectation("should", NO_CRASH, rule, "XRPC-15")
    if contract.pages:
        rule = f"Small pages of `{contract.pages}` add up to what one large page holds."
        yield expectation("must", PAGINATION, rule, "XRPC-12", "XRPC-13")


def _source(contract: Contract) -> str:
    return f"lexicon:{contract.nsid}#main"
