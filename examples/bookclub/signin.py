"""The app's OAuth client, cut down to what a development client on localhost needs."""

import secrets
import time
from base64 import urlsafe_b64encode
from hashlib import sha256

import httpx
from joserfc import jwt
from joserfc.jwk import ECKey

from atcontract.protocol.validation import dump_json

SCOPE = "atproto include:com.example.bookclub.authMember"
REDIRECT_URI = "http://127.0.0.1/callback"
CLIENT_ID = f"http://localhost?{httpx.QueryParams(redirect_uri=REDIRECT_URI, scope=SCOPE)}"


def digest(text: str) -> str:
    return urlsafe_b64encode(sha256(text.encode()).digest()).decode().rstrip("=")


class Session:
    """One person's sign-in: send them to `start()`, and give their callback to `finish`."""

    def __init__(self, pds_url: str, client_id: str = CLIENT_ID) -> None:
        self.pds_url, self.client_id = pds_url, client_id
        self.did = self._token = self._nonce = None
        self._key = ECKey.generate_key("P-256")
        self._state, self._verifier = secrets.token_urlsafe(), secrets.token_urlsafe(48)
        resource = httpx.get(f"{pds_url}/.well-known/oauth-protected-resource").json()
        (issuer,) = resource["authorization_servers"]
        self._server = httpx.get(f"{issuer}/.well-known/oauth-authorization-server").json()

    def start(self) -> str:
        pushed = self._ask(
            "pushed_authorization_request_endpoint",
            response_type="code",
            scope=SCOPE,
            state=self._state,
            code_challenge=digest(self._verifier),
            code_challenge_method="S256",
        )
        query = httpx.QueryParams(client_id=self.client_id, request_uri=pushed["request_uri"])
        return f"{self._server['authorization_endpoint']}?{query}"

    def finish(self, callback_url: str) -> None:
        answer = httpx.URL(callback_url).params
        if (answer["state"], answer["iss"]) != (self._state, self._server["issuer"]):
            raise ValueError("this callback belongs to another sign-in")
        if "error" in answer:
            raise PermissionError(answer["error"])
        tokens = self._ask(
            "token_endpoint",
            grant_type="authorization_code",
            code=answer["code"],
            code_verifier=self._verifier,
        )
        self.did, self._token = tokens["sub"], tokens["access_token"]

    def create(self, record) -> httpx.Response:
        body = {"repo": self.did, "collection": record.type_, "record": dump_json(record)}
        return self._post(f"{self.pds_url}/xrpc/com.atproto.repo.createRecord", json=body)

    def _ask(self, endpoint: str, **fields: str) -> dict:
        form = {"client_id": self.client_id, "redirect_uri": REDIRECT_URI, **fields}
        reply = self._post(self._server[endpoint], data=form)
        if reply.is_error:
            raise RuntimeError(reply.text)
        return reply.json()

    def _post(self, url: str, **body) -> httpx.Response:
        """With a DPoP proof, and once more if the server asks for a new nonce."""
        for _ in range(2):
            reply = httpx.post(url, headers=self._headers(url), **body)
            self._nonce = reply.headers.get("DPoP-Nonce", self._nonce)
            if "use_dpop_nonce" not in reply.text:
                break
        return reply

    def _headers(self, url: str) -> dict[str, str]:
        headers = {}
        claims = {"jti": secrets.token_hex(), "htm": "POST", "htu": url, "iat": int(time.time())}
        if self._nonce:
            claims["nonce"] = self._nonce
        if self._token:
            claims["ath"], headers["Authorization"] = digest(self._token), f"DPoP {self._token}"
        header = {"typ": "dpop+jwt", "alg": "ES256", "jwk": self._key.as_dict(private=False)}
        return headers | {"DPoP": jwt.encode(header, claims, self._key)}
