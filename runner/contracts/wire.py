"""A variant as it goes over HTTP."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from atcontract.runner.contracts import values
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import JSON, Contract
from atcontract.runner.contracts.request import Request, apply
from atcontract.runner.contracts.variants import Variant


@dataclass(frozen=True)
class Wire:
    method: str
    params: Mapping[str, Any]
    body: bytes | None
    headers: Mapping[str, str]


def serialise(contract: Contract, variant: Variant, base: Request) -> Wire:
    request = apply(contract, variant, base)
    posts = (contract.type == "procedure") != (variant.kind is v.wrong_method)
    method = "POST" if posts else "GET"
    if contract.input is None or variant.kind is v.missing_body:
        return Wire(method, request.params, None, {})

    body = request.body
    if not isinstance(body, bytes):
        body = json.dumps({} if body is None else body, ensure_ascii=False).encode(errors="replace")
    if variant.kind is v.malformed_json:
        body = body[:-1]
    content_type = values.concrete_mime_type(contract.input)
    if variant.kind is v.wrong_content_type:
        content_type = JSON if content_type.startswith("text/") else "text/plain"
    return Wire(method, request.params, body, {"Content-Type": content_type})
