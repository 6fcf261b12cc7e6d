"""Passwords, tokens, the admin's rights, private state and proxying."""

from functools import partial

from atcontract.runner.dsl import check

auth_check = partial(check, tier=3)
