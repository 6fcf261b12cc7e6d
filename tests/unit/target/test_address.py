"""Targets as people paste them."""

import pytest

from atcontract import InputError
from atcontract.target.address import named_account, server_origin, unwrapped
from atcontract.target.settings import TargetSettings

COPIED = "\u202a@alice.example.com\u202c"


@pytest.mark.parametrize(
    ("typed", "account"),
    [
        (COPIED, "alice.example.com"),
        ("https://bsky.app/profile/alice.example.com?ref=share", "alice.example.com"),
        ("bsky.app/profile/did%3Aplc%3Aabc/post/3k", "did:plc:abc"),
        ("https://pds.example.com/xrpc/_health", None),
    ],
)
def test_an_account_is_told_from_a_server(typed, account):
    assert named_account(unwrapped(typed)) == account


def test_a_copied_handle_signs_in():
    (login,) = TargetSettings("pds.example.com", identifier=COPIED, password="secret").logins
    assert login.identifier == "alice.example.com"


def test_a_final_dot_is_no_part_of_the_origin():
    assert server_origin("https://pds.example.com./") == "https://pds.example.com"


@pytest.mark.parametrize("typed", ["https:/pds.example.com", "pds.example.com,", "pds..", "."])
def test_a_mistyped_address_is_called_that(typed):
    with pytest.raises(InputError, match="is not a server's address"):
        server_origin(typed)
