"""What a change to an account does, what it ends, and that other accounts never notice it."""

from functools import partial

from atcontract.runner.dsl import check

change_check = partial(check, tier=3, mode="lifecycle")
