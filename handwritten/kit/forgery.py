"""Forging tokens. A token need not be a JWT."""

from atcontract.protocol.jwt import Token, base64url, read_jwt, segment, write_jwt


def unsigned(jwt: Token) -> str:
    return write_jwt({**jwt.header, "alg": "none"}, jwt.claims, lambda _: b"")


def forgeries(token: str) -> dict[str, str]:
    """Tokens that the issuer of this one never made, by what was done to them."""
    jwt = read_jwt(token)
    if jwt is None:
        middle = len(token) // 2
        other = "1" if token[middle : middle + 1] == "0" else "0"
        return {
            "one character changed": token[:middle] + other + token[middle + 1 :],
            "its second half cut off": token[:middle],
        }
    header, _, signature = token.split(".")
    return {
        "another signature": f"{jwt.signed}.{base64url(jwt.signature[::-1])}",
        "an empty signature": f"{jwt.signed}.",
        "alg none": unsigned(jwt),
        "a claim added": f"{header}.{segment({**jwt.claims, 'atcontract': 1})}.{signature}",
    }
