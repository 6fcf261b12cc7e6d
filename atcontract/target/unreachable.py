"""Says why a target cannot be checked, and what to do about it."""

from atcontract.client.endpoints import DESCRIBE_SERVER
from atcontract.client.errors import GatewayError, Inconclusive, NoAnswer
from atcontract.client.exchange import Exchange
from atcontract.protocol.text import shorten


def _advice(text: str, nginx: str, caddy: str) -> str:
    return f"{text}\n  nginx: {nginx}\n  Caddy: {caddy}"


# By OpenSSL's words for what is wrong. The first match counts.
_TLS_ADVICE = {
    "unable to get local issuer": _advice(
        "Most likely the server does not send its intermediate certificate. Browsers forgive "
        "that, but relays and apps do not. If a private authority issued it, use --ca-file.",
        "point `ssl_certificate` at fullchain.pem, not cert.pem",
        "give `tls` fullchain.pem, not cert.pem",
    ),
    "has expired": _advice(
        "Renew it, and have the reverse proxy load the new one.",
        "renew the file that `ssl_certificate` names, then `nginx -s reload`",
        "renew the file that `tls` names, then `caddy reload --force`",
    ),
    "not yet valid": "Check this machine's clock",
    "mismatch": _advice(
        "Check the address, or serve a certificate that covers this name.",
        "add the name to `server_name`, and to the certificate in `ssl_certificate`",
        "add the name to the site's address, and to any certificate given to `tls`",
    ),
    "certificate is not valid": _advice(
        "Serve one from a public authority, or trust a private authority with --ca-file.",
        "point `ssl_certificate` at it",
        "give it to `tls`, in place of `tls internal`",
    ),
    "ALERT": _advice(
        "The server may have no certificate for this name.",
        "add the name to `server_name`",
        "add the name to the site's address, and look in the log for why none was issued",
    ),
    "TLS": "If the server speaks plain HTTP, write http:// before its name",
}


def why_unreachable(failure: Inconclusive) -> str:
    if isinstance(failure, GatewayError):
        return _advice(
            f"{failure.why}, so the reverse proxy gets no answer from the PDS. "
            "Check that the PDS is running; --wait waits for it.",
            "check the address and port in `proxy_pass`",
            "check the address and port in `reverse_proxy`",
        )
    if not isinstance(failure, NoAnswer):
        return str(failure)
    cause = failure.why
    fitting = (advice for words, advice in _TLS_ADVICE.items() if words in cause)
    otherwise = "Check the address and that the server is running; --wait waits for it"
    return f"{cause}. {next(fitting, otherwise)}"


def why_no_pds(origin: str, reply: Exchange) -> str:
    """`reply` is what describeServer got."""
    if location := reply.headers.get("Location"):
        return _why_redirected(origin, reply, location)
    if reply.status == 401 and "basic" in reply.headers.get("WWW-Authenticate", "").lower():
        return _advice(
            f"{origin} asks for a password (HTTP basic authentication) before any call. Relays "
            "and apps have none, and need the Authorization header for their own tokens.",
            "set `auth_basic off;` for the PDS",
            "remove `basic_auth` from the site",
        )
    answer = (
        f"/xrpc/{DESCRIBE_SERVER} answered {reply.outcome} "
        f"({shorten(reply.media_type, 60) or 'no content type'})"
    )
    if reply.status in (401, 403):
        return _advice(
            f"{origin} turns callers away: {answer}. A PDS has to be open to programs "
            "anywhere, so exempt it from access rules, sign-in gates and bot filters.",
            "look for `deny`, `auth_request` and tests of `$http_user_agent`",
            "look for `forward_auth`, and `respond` or `error` with a matcher",
        )
    return _advice(
        f"{origin} does not look like a PDS: {answer}. Check the address, and that the "
        "reverse proxy passes /xrpc/ to the server with the whole path.",
        "`proxy_pass http://127.0.0.1:3000;`, with no slash after the port",
        "`reverse_proxy 127.0.0.1:3000`, not inside `handle_path`",
    )


def _why_redirected(origin: str, reply: Exchange, location: str) -> str:
    said = f"{origin} redirects to {shorten(location, 200)}"
    if location == reply.request.url:
        return _advice(
            f"{said}, which is the same address. Something before the reverse proxy, such as a "
            "CDN, may be calling it over plain HTTP: have that use HTTPS, or drop the redirect.",
            "remove the `return 301` or `rewrite`",
            "remove the `redir`, or write the site's address with http://",
        )
    said += "; if that is your server, check it instead"
    if origin.startswith("http://") and location.startswith("https://"):
        return said
    return _advice(
        f"{said}. If not, drop the redirect, which apps and relays need not follow.",
        "remove the `return 301` or `rewrite`",
        "remove the `redir`",
    )
