"""Faults of the host and its reverse proxy, rather than of the server's code."""

from functools import partial

from atcontract.runner.dsl import check

deployment_check = partial(check, tier=0)
