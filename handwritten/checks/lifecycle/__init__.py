"""Checks of what happens to accounts: signup, status, handles, mail and migration."""

from functools import partial

from atcontract.runner.dsl import check

lifecycle_check = partial(check, tier=1, mode="lifecycle")
