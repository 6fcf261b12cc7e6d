"""Tier 0: discovery, OAuth metadata and errors."""

from functools import partial

from atcontract.runner.dsl import check

discovery_check = partial(check, tier=0)
