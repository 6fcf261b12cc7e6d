"""Tokens in hand, and calling the PDS with them."""

import asyncio
import time
from urllib.parse import parse_qs, unquote

from atcontract.client.account import Account
from atcontract.client.endpoints import GET_SESSION
from atcontract.client.errors import Skip
from atcontract.client.exchange import Auth, Authorization, Exchange, Request, Send
from atcontract.client.oauth.flow import Flow
from atcontract.client.xrpc import Xrpc

# The part of an access token's life after which it is not relied on.
_RENEWED_AFTER = 0.8


class Delegate(Account):
    """An account, as an app that holds a token for it. The owner's guard applies."""

    def __init__(self, owner: Account, auth: Auth, server: Xrpc | None = None) -> None:
        server = server or owner.server
        super().__init__(server, owner.did, owner.handle, "", "", None, owner.namespace)
        self._owner, self._auth = owner, auth
        self._touched = owner._touched

    async def _authenticate(self, request: Request, send: Send) -> Exchange:
        self._owner.guard(request)
        return await self._auth(request, send)


def known_by_token(pds: Xrpc, did: str, namespace: str) -> Account:
    """Someone's real account, to which the run has no password."""
    return Account(pds, did, did, "", "", None, namespace)


def parse_scope(scope: str) -> tuple[str, dict[str, list[str]]]:
    """Its resource, and its parameters. The positional one is under the empty name."""
    head, _, query = scope.partition("?")
    resource, _, positional = head.partition(":")
    return resource, {"": [unquote(positional)] if positional else [], **parse_qs(query)}


def _values_of(scope: str) -> set[tuple[str, str]]:
    resource, parameters = parse_scope(scope)
    return {(resource, value) for values in parameters.values() for value in values}


class Grant:
    """The tokens of one completed authorization."""

    def __init__(self, flow: Flow, account: Account, reply: Exchange) -> None:
        self.flow, self.account = flow, account
        # The latest token response, and the latest that had a refresh token.
        self.reply = self._renewable = reply
        self._renewal = asyncio.Lock()

    @property
    def access_token(self) -> str:
        return self.reply.need(str, "access_token")

    @property
    def refresh_token(self) -> str:
        return self._renewable.need(str, "refresh_token")

    @property
    def scopes(self) -> list[str]:
        scope = self.reply.get("scope")
        # RFC 6749 lets a server leave out a scope that is as requested.
        return (scope if isinstance(scope, str) else self.flow.client.scope).split()

    def need_scope(self, *wanted: str) -> None:
        """A server may grant less than it was asked for, and respell, merge or split the rest."""
        granted = {value for scope in self.scopes for value in _values_of(scope)}
        for scope in wanted:
            if not _values_of(scope) <= granted:
                raise Skip(f"the server did not grant the {scope} scope")

    async def refresh(self, flow: Flow | None = None, **fields: str) -> Exchange:
        """Trade the refresh token, and carry on with whatever tokens come back."""
        reply = await (flow or self.flow).refresh(self.refresh_token, **fields)
        if reply.ok and isinstance(reply.get("access_token"), str):
            self._renewable = reply if reply.get("refresh_token") else self._renewable
            self.reply = reply
        return reply

    async def _live_token(self) -> str:
        """Tokens may last only five minutes, which a check can spend waiting for a slow server."""
        async with self._renewal:
            lifetime = self.reply.get("expires_in")
            age = time.time() - self.reply.received_at + self.reply.seconds
            if type(lifetime) is int and 0 < lifetime * _RENEWED_AFTER < age:
                (await self.refresh()).require()
        return self.access_token

    async def get_session(self, flow: Flow | None = None, token: str | None = None) -> Exchange:
        return await self.app(flow, token=token).xrpc.query(GET_SESSION)

    def app(
        self, flow: Flow | None = None, *, token: str | None = None, scheme: str = "DPoP"
    ) -> Delegate:
        """The account through this grant. The arguments are for misusing it."""
        pds = self.flow.provider.pds

        async def authenticate(request: Request, send: Send) -> Exchange:
            presented = token or await self._live_token()
            header = Authorization(pds.origin, f"{scheme} {presented}")
            return await (flow or self.flow).prove(request, lambda r: header(r, send), presented)

        return Delegate(self.account, authenticate, pds)
