"""How the makers' OAuth libraries differ from each other, and from the run's own client.

As of @atproto/oauth-client and indigo's atproto/auth/oauth in August 2026.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import urlencode

from atcontract.client.oauth.clients import Client
from atcontract.client.oauth.flow import Flow, challenge
from atcontract.client.oauth.jose import Jwt, Key, unique, with_high_s
from atcontract.handwritten.kit.cors import FROM_APP
from atcontract.handwritten.kit.oauth_clients import HostedClients, PublicClients
from atcontract.handwritten.kit.oauth_metadata import web_url
from atcontract.runner.dsl import Exchange

# indigo's client sends these with empty values when it has no assertion.
NO_ASSERTION = {"client_assertion": "", "client_assertion_type": ""}
_OPTIONAL_URLS = {
    *("jwks_uri", "resource_documentation", "resource_policy_uri", "resource_tos_uri"),
    *(f"{name}_endpoint" for name in ("revocation", "introspection", "userinfo", "registration")),
}
_CLOSED_LISTS = {
    "bearer_methods_supported": {"header", "body", "query"},
    "code_challenge_methods_supported": {"S256", "plain"},
    "prompt_values_supported": {"none", "login", "consent", "select_account", "create"},
}


@dataclass(frozen=True)
class Library:
    """One library, as an app of one kind uses it."""

    name: str
    go: bool = False
    kind: Literal["public", "confidential", "native"] = "public"
    in_browser: bool = False
    # What it adds to a pushed request.
    pushes: Mapping[str, str] = field(default_factory=dict)

    def flow(self, clients: PublicClients, scope: str) -> Flow:
        """Only a public client can do without the run's site."""
        client = self._client(clients, scope)
        unused = NO_ASSERTION if self.go and not client.key else {}
        return Flow(
            # Its first request has no nonce.
            replace(clients.provider, nonces={}),
            client,
            state=unique()[:22],
            verifier=(unique() + unique())[: 64 if self.go else 43],
            proof=_go_proof if self.go else _typescript_proof,
            assertion=_go_assertion if self.go else with_high_s,
            headers=FROM_APP if self.in_browser else {},
            retries=1,
            demands_nonce=_demands_nonce,
            repeats_assertion=True,
            encode=lambda form: urlencode({**unused, **form}),
        )

    def _client(self, clients: PublicClients, scope: str) -> Client:
        if not isinstance(clients, HostedClients):
            back = clients.flow().client.redirect_uri
            declared = urlencode({"redirect_uri": back, "scope": scope})
            return Client(f"http://localhost?{declared}", back, scope)
        if self.kind == "native":
            back = f"{clients.scheme}:/oauth/callback"
            return clients.flow(scope, back=back, application_type="native").client
        if self.kind == "public":
            return clients.flow(scope).client
        key, url = Key(), clients.site.url(f"/{unique()}.jwks")
        uses = {} if self.go else {"key_ops": ["verify", "encrypt", "wrapKey"]}
        clients.site.publish(url, {"keys": [{**key.public, "kid": key.thumbprint, **uses}]})
        return clients.flow(scope, key=key, jwks=None, jwks_uri=url).client


LIBRARIES = [
    Library("@atproto/oauth-client-node", kind="confidential", pushes={"response_mode": "query"}),
    Library(
        "@atproto/oauth-client-browser",
        in_browser=True,
        pushes={"response_mode": "fragment", "display": "popup"},
    ),
    Library(
        "@atproto/oauth-client-expo",
        kind="native",
        pushes={"response_mode": "query", "display": "touch"},
    ),
    Library("indigo, as a public client", go=True),
    Library("indigo, as a confidential client", go=True, kind="confidential"),
]


def _typescript_proof(proof: Jwt) -> Jwt:
    """Web Crypto gives either form of S."""
    return with_high_s(proof.claiming(jti=unique()[:10]))


def _go_proof(proof: Jwt) -> Jwt:
    return proof.claiming(jti=unique()[:22], exp=proof.claims["iat"] + 30)


def _go_assertion(jwt: Jwt) -> Jwt:
    return jwt.headed(typ="JWT").claiming(exp=jwt.claims["iat"] + 30, htm="", hti="")


def _demands_nonce(reply: Exchange) -> bool:
    """They know one form of the demand for each kind of server."""
    if reply.request.nsid:
        return reply.status == 401 and 'error="use_dpop_nonce"' in challenge(reply)
    return reply.status == 400 and reply.error == "use_dpop_nonce"


def metadata_problems(resource: Exchange, server: Exchange, origin: str) -> list[str]:
    """What the TypeScript libraries refuse in the two documents, beyond the specification."""
    found = [] if resource.get("resource") == origin else [f"resource is not exactly {origin}"]
    if origin not in _strings(server.need(dict).get("protected_resources", [origin])):
        found.append(f"protected_resources lacks {origin}")
    for name, value in [*resource.need(dict).items(), *server.need(dict).items()]:
        if name in _OPTIONAL_URLS and not web_url(value):
            found.append(f"{name} is no URL")
        elif name in _CLOSED_LISTS and not _strings(value) <= _CLOSED_LISTS[name]:
            found.append(f"{name} has a value that they do not know")
    return found


def _strings(value: Any) -> set[str]:
    return set(map(str, value if isinstance(value, list) else [value]))
