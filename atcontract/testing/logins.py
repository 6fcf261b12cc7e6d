"""Accounts as environment variables: `atcontract accounts create` writes them, the plugin reads."""

import re
from collections.abc import Mapping

from atcontract.client.account import Account
from atcontract.protocol.errors import InputError
from atcontract.protocol.text import printable
from atcontract.target.address import server_origin
from atcontract.target.settings import Login

URL_VARIABLE = "ATCONTRACT_URL"
_PREFIX = "ATCONTRACT_ACCOUNT_"


def read_logins(variables: Mapping[str, str], origin: str) -> list[Login]:
    """Those of one server, the only one that their passwords may go to, in order of name."""
    matches = (re.fullmatch(rf"({_PREFIX}\w+)_IDENTIFIER", name) for name in sorted(variables))
    logins = []
    for name in (match[1] for match in matches if match):
        password = variables.get(f"{name}_PASSWORD")
        server = variables.get(f"{name}_SERVER") or variables.get(URL_VARIABLE)
        if not password or not server:
            raise InputError(
                f"{name}_IDENTIFIER needs {name}_{'SERVER' if password else 'PASSWORD'}"
            )
        if server_origin(server, f"{name}_SERVER") == origin:
            logins.append(Login(variables[f"{name}_IDENTIFIER"].lstrip("@"), password, f"{name}_"))
    return logins


def login_lines(account: Account, label: str, password: str) -> str:
    """Complete in itself, so that a file holds whole accounts however early it ends."""
    name, origin = f"{_PREFIX}{label.upper()}", account.server.origin
    values = {
        URL_VARIABLE: origin,
        f"{name}_SERVER": origin,
        f"{name}_IDENTIFIER": account.did,
        f"{name}_PASSWORD": password,
    }
    # A shell may read the file, and some values are the server's.
    for key, value in values.items():
        if not re.fullmatch(r"[\w.:/%+=@\[\]-]+", value, re.ASCII):
            raise InputError(f"the server's value for {key} has characters that no env file takes")
    comment = printable(f"# {account.handle} <{account.email}>")
    return "".join([f"{comment}\n", *(f"{key}={value}\n" for key, value in values.items())])
