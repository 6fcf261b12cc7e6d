"""An account as a test sees it."""

from collections.abc import Iterable
from typing import Any, overload

from pydantic import SecretStr

from atcontract.client.account import Account
from atcontract.protocol.fields import Blob, Model, RecordModel
from atcontract.testing.async_user import AsyncUser, M, R
from atcontract.testing.bridge import Bridge, finish
from atcontract.testing.calls import HasOutput
from atcontract.testing.namespaces import Namespaces
from atcontract.testing.records import Ref

# Pytest leaves this module out of tracebacks.
__tracebackhide__ = True


class User:
    """A signed-in account. Every method blocks, and is also on `.aio`, to be awaited."""

    def __init__(
        self, account: Account, namespaces: Namespaces, personal: bool, bridge: Bridge
    ) -> None:
        self.did = account.did
        self.handle = account.handle
        self.password = SecretStr(account.password)
        self.aio = AsyncUser(account, namespaces, personal, bridge.wait)
        self._blocking = AsyncUser(account, namespaces, personal, bridge.block)
        self._account = account

    def __repr__(self) -> str:
        return f"<User {self.handle!a} {self.did!a}>"

    @property
    def access_token(self) -> SecretStr:
        return SecretStr(self._account.access_token)

    def create(self, record: RecordModel, rkey: str | None = None) -> Ref:
        return finish(self._blocking.create(record, rkey))

    def put(self, record: RecordModel, rkey: str | None = None) -> Ref:
        """Create or replace. `rkey` may be left out where the lexicon fixes it."""
        return finish(self._blocking.put(record, rkey))

    def create_many(self, records: Iterable[RecordModel]) -> list[Ref]:
        """In few commits. Nothing is sent unless all are valid."""
        return finish(self._blocking.create_many(records))

    def delete(self, record: Ref | str) -> None:
        """`record` is what a write returned, or an AT URI."""
        finish(self._blocking.delete(record))

    def upload(self, data: bytes, mime_type: str) -> Blob:
        return finish(self._blocking.upload(data, mime_type))

    def records(self, model: type[R]) -> dict[str, R]:
        """The account's records of one type, by record key."""
        return finish(self._blocking.records(model))

    @overload
    def query(
        self, endpoint: HasOutput[M], params: Model | None = ..., *, proxy: str | None = ...
    ) -> M: ...
    @overload
    def query(
        self, endpoint: object, params: Model | None = ..., *, proxy: str | None = ...
    ) -> Any: ...
    def query(
        self, endpoint: object, params: Model | None = None, *, proxy: str | None = None
    ) -> Any:
        """Call the query of a generated module. Returns its `Output`, or else the body's bytes.

        `proxy` is a service for the PDS to pass the call to, such as `did:web:example.com#api`.
        """
        return finish(self._blocking.query(endpoint, params, proxy=proxy))

    @overload
    def procedure(
        self,
        endpoint: HasOutput[M],
        input: Model | bytes | None = ...,
        *,
        params: Model | None = ...,
        mime_type: str | None = ...,
        proxy: str | None = ...,
    ) -> M: ...
    @overload
    def procedure(
        self,
        endpoint: object,
        input: Model | bytes | None = ...,
        *,
        params: Model | None = ...,
        mime_type: str | None = ...,
        proxy: str | None = ...,
    ) -> Any: ...
    def procedure(
        self,
        endpoint: object,
        input: Model | bytes | None = None,
        *,
        params: Model | None = None,
        mime_type: str | None = None,
        proxy: str | None = None,
    ) -> Any:
        """The same for a procedure. One with no `Input` may take bytes and their `mime_type`."""
        calls = self._blocking
        return finish(
            calls.procedure(endpoint, input, params=params, mime_type=mime_type, proxy=proxy)
        )
