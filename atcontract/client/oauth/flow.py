"""One client's requests to an authorization server, from the push to the revocation."""

import asyncio
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from atcontract.client.errors import Skip
from atcontract.client.exchange import Exchange, Request, Send
from atcontract.client.oauth.clients import Client
from atcontract.client.oauth.jose import Jwt, Key, Tamper, s256, unique, untouched
from atcontract.client.xrpc import Xrpc, query_string

_ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"


def challenge(reply: Exchange) -> str:
    return ", ".join(reply.headers.getall("WWW-Authenticate", []))


def asks_for_nonce(reply: Exchange) -> bool:
    """Leniently, so that one misshapen demand does not stop every other check."""
    return not reply.ok and "nonce" in f"{reply.summary} {challenge(reply)}".lower()


@dataclass
class Provider:
    """An authorization server, and the PDS that it guards."""

    pds: Xrpc
    issuer: str
    metadata: Mapping[str, Any]
    # How far its clock is ahead of ours.
    clock_offset: float = 0.0
    # A development server with no TLS in front may call itself https, and yet want proofs for http.
    sees_plain_urls: bool = False
    # The latest DPoP nonce of each origin.
    nonces: dict[str, str] = field(default_factory=dict, repr=False)
    # A flow and the latest token of each session, by the flow's state.
    sessions: dict[str, tuple["Flow", str]] = field(default_factory=dict, repr=False)

    def as_it_sees(self, url: str) -> str:
        return url.replace("https://", "http://", 1) if self.sees_plain_urls else url

    def endpoint(self, name: str) -> str:
        url = self.metadata.get(f"{name}_endpoint")
        if not isinstance(url, str) or not re.fullmatch(r"https?://[!-~]+", url):
            raise Skip(f"the authorization server names no {name}_endpoint")
        return url

    def now(self) -> int:
        return int(time.time() + self.clock_offset)

    async def revoke_all(self) -> None:
        revocations = (flow.revoke(token) for flow, token in self.sessions.values())
        await asyncio.gather(*revocations, return_exceptions=True)


@dataclass(frozen=True)
class Flow:
    """Fields given to a request replace its own, and None leaves one out."""

    provider: Provider
    client: Client
    key: Key = field(default_factory=Key)
    state: str = field(default_factory=unique)
    verifier: str = field(default_factory=unique, repr=False)
    proof: Tamper = untouched
    assertion: Tamper = untouched
    headers: Mapping[str, str] = field(default_factory=dict)
    # How often a demand for another nonce is met.
    retries: int = 2
    demands_nonce: Callable[[Exchange], bool] = asks_for_nonce
    # Whether the try with the new nonce has the same client assertion as the first.
    repeats_assertion: bool = False
    encode: Callable[[Mapping[str, Any]], str] = query_string

    def but(self, **changes: Any) -> "Flow":
        return replace(self, **changes)

    def again(self) -> "Flow":
        """The same client and key, for another request."""
        return self.but(state=unique(), verifier=unique())

    def claiming(self, **claims: Any) -> "Flow":
        return self.but(proof=lambda proof: proof.claiming(**claims))

    def with_nonce(self, nonce: str | None) -> "Flow":
        """Its proofs keep this nonce, so a demand for another is returned instead of met."""
        return self.claiming(nonce=nonce).but(retries=0)

    @property
    def parameters(self) -> dict[str, str]:
        return {
            "client_id": self.client.id,
            "response_type": "code",
            "redirect_uri": self.client.redirect_uri,
            "scope": self.client.scope,
            "state": self.state,
            "code_challenge": s256(self.verifier),
            "code_challenge_method": "S256",
        }

    async def push(self, **fields: Any) -> Exchange:
        return await self._post("pushed_authorization_request", self.parameters | fields)

    def page_url(self, pushed: Exchange) -> str:
        """Where the user is sent."""
        query = {"client_id": self.client.id, "request_uri": pushed.need(str, "request_uri")}
        return self.provider.pds.url(self.provider.endpoint("authorization"), query)

    async def redeem(self, code: str, **fields: Any) -> Exchange:
        proofs = {"redirect_uri": self.client.redirect_uri, "code_verifier": self.verifier}
        return await self.token(grant_type="authorization_code", code=code, **proofs | fields)

    async def refresh(self, token: str, **fields: Any) -> Exchange:
        return await self.token(grant_type="refresh_token", refresh_token=token, **fields)

    async def token(self, **fields: Any) -> Exchange:
        reply = await self._post("token", fields)
        if isinstance(token := reply.get("refresh_token") or reply.get("access_token"), str):
            behaving = Flow(self.provider, self.client, self.key)
            self.provider.sessions[self.state] = behaving, token
        return reply

    async def revoke(self, token: str, **fields: Any) -> Exchange:
        return await self._post("revocation", {"token": token, **fields})

    async def prove(self, request: Request, send: Send, token: str | None = None) -> Exchange:
        """Send a request with a DPoP proof, again if the server asks for another nonce."""
        nonce = self.provider.nonces.get(request.origin)
        for _ in range(1 + self.retries):
            proof = self.proof(self._proof_for(request, nonce, token))
            headers = {**self.headers, "DPoP": proof.encode()} if proof else self.headers
            reply = await send(request.with_headers(headers))
            sent, nonce = nonce, reply.headers.get("DPoP-Nonce")
            if nonce:
                self.provider.nonces[request.origin] = nonce
            ours = proof is not None and proof.claims["nonce"] == sent
            if not (ours and nonce and nonce != sent and self.demands_nonce(reply)):
                break
        return reply

    async def _post(self, endpoint: str, fields: Mapping[str, Any]) -> Exchange:
        form = {"client_id": self.client.id, **fields}

        async def authenticate(request: Request, send: Send) -> Exchange:
            repeated = self._signed(form) if self.repeats_assertion else None

            async def asserting(proven: Request) -> Exchange:
                body = self.encode(repeated or self._signed(form))
                return await send(replace(proven, body=body.encode()))

            return await self.prove(request, asserting)

        server = self.provider.pds.using(authenticate)
        return await server.fetch("POST", self.provider.endpoint(endpoint), form=form)

    def _proof_for(self, request: Request, nonce: str | None, token: str | None) -> Jwt:
        claims = {
            "jti": unique(),
            "htm": request.method,
            "htu": self.provider.as_it_sees(request.url.partition("?")[0]),
            "iat": self.provider.now(),
            "nonce": nonce,
            "ath": token and s256(token),
        }
        return Jwt({"typ": "dpop+jwt", "alg": "ES256", "jwk": self.key.public}, claims, self.key)

    def _signed(self, form: Mapping[str, Any]) -> Mapping[str, Any]:
        if (key := self.client.key) is None:
            return form
        # Dated a little early, as some servers allow no clock difference at all.
        issued = self.provider.now() - 3
        claims = {"iss": self.client.id, "sub": self.client.id, "aud": self.provider.issuer}
        times = {"iat": issued, "exp": issued + 60, "jti": unique()}
        jwt = self.assertion(Jwt({"alg": "ES256", "kid": key.thumbprint}, claims | times, key))
        if jwt is None:
            return form
        return {**form, "client_assertion_type": _ASSERTION_TYPE, "client_assertion": jwt.encode()}
