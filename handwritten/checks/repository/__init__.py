"""Tier 1: records, the signed tree that holds them, and the endpoints that serve both."""

from functools import partial

from atcontract.runner.dsl import check

repo_check = partial(check, tier=1)
