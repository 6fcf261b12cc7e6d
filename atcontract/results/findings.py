"""Evidence as it is kept during a run, and as it is redacted and shortened for a report."""

from dataclasses import dataclass, replace

from atcontract.client.exchange import Exchange
from atcontract.client.secrets import Secrets
from atcontract.protocol.text import printable, shared_length, shorten
from atcontract.results.report import Finding, Wire

# What a report shows in place of a body that is no text.
BINARY = "(binary data)"
# Far more than a report shows, so that a secret is redacted before it can be cut in two.
KEPT_LENGTH = 2**14
_VALUE_SHOWN = 1500
# Of two long values, what is shown starts this far before they differ.
_LEAD_IN = 100
_BODY_SHOWN = 2000
_URL_SHOWN = 4000


@dataclass(frozen=True)
class Breach:
    """One time that an expectation broke, before it is redacted for a report."""

    expected: str
    actual: str
    note: str | None
    exchange: Exchange | None
    cause: str
    audited: bool
    # The request was not accepted, which is all that a must demands, but it got a 5xx.
    crashed: bool


def trimmed(exchange: Exchange | None) -> Exchange | None:
    if exchange is None:
        return None
    sent = exchange.request.body
    request = replace(exchange.request, body=sent and sent[:KEPT_LENGTH])
    return replace(exchange, request=request, body=exchange.body[:KEPT_LENGTH])


def redacted(text: str, secrets: Secrets, limit: int = _VALUE_SHOWN) -> str:
    # JSON can carry a lone surrogate, which no report file could then be written with.
    masked = secrets.redact(shorten(text, KEPT_LENGTH))
    return shorten(masked, limit).encode(errors="backslashreplace").decode()


def finding_of(breach: Breach, secrets: Secrets) -> Finding:
    sides = [redacted(side, secrets, KEPT_LENGTH) for side in (breach.expected, breach.actual)]
    alike = shared_length(*sides)
    if alike > 2 * _LEAD_IN and max(map(len, sides)) > _VALUE_SHOWN:
        sides = [f"…{side[alike - _LEAD_IN :]}" for side in sides]
    return Finding(
        shorten(sides[0], _VALUE_SHOWN),
        shorten(sides[1], _VALUE_SHOWN),
        breach.note and redacted(breach.note, secrets),
        _wire(breach.exchange, secrets) if breach.exchange else None,
        printable(redacted(breach.cause, secrets)),
    )


def _wire(exchange: Exchange, secrets: Secrets) -> Wire:
    def body(data: bytes) -> str:
        text = data.decode(errors="replace")
        binary = "\0" in text or "\ufffd" in text[:-1]
        return BINARY if binary else redacted(text, secrets, _BODY_SHOWN)

    def headers(given: dict[str, str]) -> dict[str, str]:
        return {
            redacted(name, secrets): redacted(value, secrets)
            for name, value in secrets.redact_headers(given).items()
        }

    request = exchange.request
    received = {str(name): ", ".join(exchange.headers.getall(name)) for name in exchange.headers}
    return Wire(
        request.method,
        redacted(request.url, secrets, _URL_SHOWN),
        headers(dict(request.headers)),
        None if request.body is None else body(request.body),
        exchange.status,
        headers(received),
        body(exchange.body),
    )
