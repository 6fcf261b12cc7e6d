"""Passwords, session tokens, service tokens and proxying."""

from functools import partial

from atcontract.runner.dsl import check

auth_check = partial(check, tier=3)
