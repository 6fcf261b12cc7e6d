"""Tier 0: discovery, OAuth metadata, errors, CORS and deployment faults."""

from functools import partial

from atcontract.runner.dsl import check

discovery_check = partial(check, tier=0, mode="readonly")
