"""An account as a test sees it."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, overload

from pydantic import SecretStr

from atcontract.client.account import Account
from atcontract.protocol.fields import Model
from atcontract.testing.async_user import AsyncUser, M, T
from atcontract.testing.bridge import Bridge, finish
from atcontract.testing.calls import HasOutput
from atcontract.testing.namespaces import Namespaces

# Pytest leaves this module out of tracebacks.
__tracebackhide__ = True

P = ParamSpec("P")


def _blocking(
    method: Callable[Concatenate[AsyncUser, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["User", P], T]:
    @wraps(method)
    def call(user: "User", /, *args: P.args, **options: P.kwargs) -> T:
        return finish(method(user._calls, *args, **options))

    return call


class User:
    """A signed-in account. Every method blocks, and is also on `.aio`, to be awaited."""

    def __init__(
        self, account: Account, namespaces: Namespaces, personal: bool, bridge: Bridge
    ) -> None:
        self.did = account.did
        self.handle = account.handle
        self.password = SecretStr(account.password)
        self.aio = AsyncUser(account, namespaces, personal, bridge.wait)
        self._calls = AsyncUser(account, namespaces, personal, bridge.block)
        self._account = account

    def __repr__(self) -> str:
        return f"<User {self.handle!a} {self.did!a}>"

    @property
    def access_token(self) -> SecretStr:
        return SecretStr(self._account.access_token)

    create = _blocking(AsyncUser.create)
    put = _blocking(AsyncUser.put)
    create_many = _blocking(AsyncUser.create_many)
    delete = _blocking(AsyncUser.delete)
    upload = _blocking(AsyncUser.upload)
    records = _blocking(AsyncUser.records)

    # A type checker carries no overloads through `_blocking`.
    @overload
    def query(
        self, endpoint: HasOutput[M], params: Model | None = ..., *, proxy: str | None = ...
    ) -> M: ...
    @overload
    def query(
        self, endpoint: object, params: Model | None = ..., *, proxy: str | None = ...
    ) -> Any: ...
    def query(self, *args: Any, **options: Any) -> Any:
        return finish(self._calls.query(*args, **options))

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
    def procedure(self, *args: Any, **options: Any) -> Any:
        return finish(self._calls.procedure(*args, **options))
