"""Each variant is what its label says, once it is on the wire."""

import json
import subprocess
from pathlib import Path

from atcontract.local import provision
from atcontract.local.stack import NODE_FILES
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.request import sample_request, serialise
from tests.live.contracts.corpus import CONTRACTS, LEXICONS

NOT_ABOUT_DATA = {v.wrong_method, v.wrong_content_type, *v.CREDENTIALS}

# The makers' validator ignores a blob's `accept` and `maxSize`. The specification defines both
# as limits (https://atproto.com/specs/lexicon#blob), and it wins.
SETTLED = {
    "com.example.sink.submit above-max-size.record/picture": None,
    "com.example.sink.submit unaccepted-mime.record/picture": None,
}


def on_the_wire(contract, variant):
    return serialise(contract, variant, sample_request(contract))


def test_the_makers_validator_agrees_with_every_label():
    cases = [
        (contract, variant)
        for contract in CONTRACTS
        for variant in contract.variants
        if variant.kind not in NOT_ABOUT_DATA
    ]
    requests = []
    for contract, variant in cases:
        sent = on_the_wire(contract, variant)
        body = (sent.body or b"").decode()
        requests.append({"nsid": contract.nsid, "query": sent.query, "body": body})
    oracle = subprocess.run(
        [provision.node(), Path(__file__).parent / "oracle.mjs", provision.packages(NODE_FILES)],
        input=json.dumps({"documents": list(LEXICONS.values()), "requests": requests}),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    disagreements = {
        f"{contract.nsid} {variant.id}": error
        for (contract, variant), error in zip(cases, json.loads(oracle.stdout), strict=True)
        if variant.kind.valid != (error is None)
    }
    assert disagreements == SETTLED


def test_no_negative_variant_is_sent_as_a_positive_one_is():
    for contract in CONTRACTS:
        positives = [on_the_wire(contract, variant) for variant in contract.accepts]
        for variant in contract.rejects:
            if variant.kind not in v.CREDENTIALS:
                assert on_the_wire(contract, variant) not in positives, (contract.nsid, variant.id)
