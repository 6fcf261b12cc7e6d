"""The names that the library offers."""

import pytest

import atcontract


@pytest.mark.parametrize("name", atcontract.__all__)
def test_each_name_can_be_imported(name):
    assert getattr(atcontract, name).__name__ == name
