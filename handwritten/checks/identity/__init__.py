"""DID documents and handles, as the rest of the network finds them."""

from functools import partial

from atcontract.runner.dsl import check

identity_check = partial(check, tier=3)
