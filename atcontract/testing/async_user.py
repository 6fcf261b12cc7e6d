"""What a test can do as one account, written once for callers that block and that await."""

from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any, TypeVar, overload

from atcontract.client.account import Account
from atcontract.client.endpoints import (
    APPLY_WRITES,
    CREATE_RECORD,
    DELETE_RECORD,
    LIST_RECORDS,
    PUT_RECORD,
    UPLOAD_BLOB,
)
from atcontract.client.errors import Skip
from atcontract.client.exchange import Exchange
from atcontract.client.forms import batch_write
from atcontract.client.listing import read_listing
from atcontract.protocol.fields import Blob, Model, RecordModel
from atcontract.protocol.validation import Problems, validate_json
from atcontract.testing.calls import HasOutput, nsid_of, read_output, wire_form
from atcontract.testing.namespaces import Namespaces
from atcontract.testing.records import InvalidRecord, Ref, collection_of, write_fields

# Pytest leaves this module out of tracebacks.
__tracebackhide__ = True

M = TypeVar("M", bound=Model)
R = TypeVar("R", bound=RecordModel)
T = TypeVar("T")
# The reference's limit for one applyWrites.
_BATCH = 200
_PAGES = 1000


class AsyncUser:
    """What an account can do, as coroutines. A `User` has one as `.aio`."""

    def __init__(
        self,
        account: Account,
        namespaces: Namespaces,
        personal: bool,
        run: Callable[[Coroutine[Any, Any, Any]], Awaitable[Any]],
    ) -> None:
        self._account, self._namespaces, self._personal = account, namespaces, personal
        self._runner = run

    async def create(self, record: RecordModel, rkey: str | None = None) -> Ref:
        return await self._run(self._write("createRecord", self._fields(record, rkey)))

    async def put(self, record: RecordModel, rkey: str | None = None) -> Ref:
        """Create or replace. `rkey` may be left out where the lexicon fixes it."""
        fields = self._fields(record, rkey)
        if fields["rkey"] is None:
            raise InvalidRecord(f"putting a {fields['collection']} needs an rkey")
        return await self._run(self._write("putRecord", fields))

    async def create_many(self, records: Iterable[RecordModel]) -> list[Ref]:
        """In few commits. Nothing is sent unless all are valid."""
        return await self._run(self._apply([self._fields(record, None) for record in records]))

    async def delete(self, record: Ref | str) -> None:
        """`record` is what a write returned, or an AT URI."""
        uri = record if isinstance(record, str) else record.uri
        repo, *path = uri.removeprefix("at://").split("/")
        if repo not in (self._account.did, self._account.handle) or len(path) != 2:
            raise InvalidRecord(f"{uri!r} is not a record of {self._account.did}")
        self._namespaces.admit(path[0])
        await self._run(self._delete(*path))

    async def upload(self, data: bytes, mime_type: str) -> Blob:
        if not isinstance(data, bytes | bytearray):
            raise TypeError(f"upload takes a file's bytes, not {type(data)!r}")
        return await self._run(self._upload(data, mime_type))

    async def records(self, model: type[R]) -> dict[str, R]:
        """The account's records of one type, by record key."""
        listed = await self._run(list_records(self._account, collection_of(model)))
        return {rkey: _read(model, value, rkey) for rkey, value in sorted(listed.items())}

    @overload
    async def query(
        self, endpoint: HasOutput[M], params: Model | None = ..., *, proxy: str | None = ...
    ) -> M: ...
    @overload
    async def query(
        self, endpoint: object, params: Model | None = ..., *, proxy: str | None = ...
    ) -> Any: ...
    async def query(
        self, endpoint: object, params: Model | None = None, *, proxy: str | None = None
    ) -> Any:
        """Call the query of a generated module. Returns its `Output`, or else the body's bytes.

        `proxy` is a service for the PDS to pass the call to, such as `did:web:example.com#api`.
        """
        query = wire_form(endpoint, "Params", params)
        return await self._run(self._call("GET", endpoint, proxy, params=query))

    @overload
    async def procedure(
        self,
        endpoint: HasOutput[M],
        input: Model | bytes | None = ...,
        *,
        params: Model | None = ...,
        mime_type: str | None = ...,
        proxy: str | None = ...,
    ) -> M: ...
    @overload
    async def procedure(
        self,
        endpoint: object,
        input: Model | bytes | None = ...,
        *,
        params: Model | None = ...,
        mime_type: str | None = ...,
        proxy: str | None = ...,
    ) -> Any: ...
    async def procedure(
        self,
        endpoint: object,
        input: Model | bytes | None = None,
        *,
        params: Model | None = None,
        mime_type: str | None = None,
        proxy: str | None = None,
    ) -> Any:
        """The same for a procedure. One with no `Input` may take bytes and their `mime_type`."""
        request: dict[str, Any] = {"params": wire_form(endpoint, "Params", params)}
        if isinstance(input, bytes) and not hasattr(endpoint, "Input"):
            request |= {"body": input, "mime_type": mime_type or "application/octet-stream"}
        else:
            request["json"] = wire_form(endpoint, "Input", input)
        self._admit_procedure(nsid_of(endpoint), request.get("json") or {})
        return await self._run(self._call("POST", endpoint, proxy, **request))

    def _run(self, work: Coroutine[Any, Any, T]) -> Awaitable[T]:
        return self._runner(work)

    def _fields(self, record: RecordModel, rkey: str | None) -> dict[str, Any]:
        fields = write_fields(record, rkey)
        self._namespaces.admit(fields["collection"])
        return fields

    def _admit_procedure(self, nsid: str, input: dict[str, Any]) -> None:
        if nsid in (CREATE_RECORD, PUT_RECORD, DELETE_RECORD, APPLY_WRITES):
            for write in input["writes"] if nsid == APPLY_WRITES else [input]:
                self._namespaces.admit(write["collection"])
        elif self._personal and nsid != UPLOAD_BLOB and nsid not in self._namespaces:
            raise InvalidRecord(
                f"{nsid} is outside atcontract_namespace, and {self._account.handle} may be "
                "somebody's own account. If it is not, set ATCONTRACT_DISPOSABLE_ACCOUNT=true"
            )

    async def _call(
        self,
        method: str,
        endpoint: object,
        proxy: str | None,
        mime_type: str | None = None,
        **request: Any,
    ) -> Any:
        named = {"atproto-proxy": proxy, "Content-Type": mime_type}
        headers = {name: value for name, value in named.items() if value}
        path = f"/xrpc/{nsid_of(endpoint)}"
        reply = await self._account.xrpc.fetch(method, path, headers=headers, **request)
        return read_output(endpoint, reply)

    async def _write(self, method: str, fields: dict[str, Any]) -> Ref:
        return _ref(await self._account.repo(method, **fields))

    async def _apply(self, records: list[dict[str, Any]]) -> list[Ref]:
        refs = []
        for start in range(0, len(records), _BATCH):
            batch = records[start : start + _BATCH]
            writes = [batch_write("create", r["collection"], r["rkey"], r["record"]) for r in batch]
            reply = await self._account.repo("applyWrites", writes=writes)
            refs += [_ref(reply, "results", index) for index in range(len(writes))]
        return refs

    async def _delete(self, collection: str, rkey: str) -> None:
        (await self._account.repo("deleteRecord", collection=collection, rkey=rkey)).require()

    async def _upload(self, data: bytes, mime_type: str) -> Blob:
        reply = await self._account.upload(data, mime_type)
        return _read(Blob, reply.need(dict, "blob"), "the upload")


async def list_records(account: Account, collection: str) -> dict[str, Any]:
    """Values by record key."""
    params = {"repo": account.did, "collection": collection, "limit": 100}
    listing = await read_listing(account.server, LIST_RECORDS, params, "records", max_pages=_PAGES)
    if listing.refusal:
        listing.refusal.require()
    if not listing.ended and listing.pages[-1].get("records"):
        raise Skip(f"the server's listing of {collection} does not end")
    return {
        page.need(str, "records", index, "uri").rpartition("/")[2]: record.get("value")
        for page in listing.pages
        for index, record in enumerate(page.need(list, "records"))
    }


def _ref(reply: Exchange, *path: str | int) -> Ref:
    return Ref(reply.need(str, *path, "uri"), reply.need(str, *path, "cid"))


def _read(model: type[M], value: Any, name: str) -> M:
    result = validate_json(model, value)
    if isinstance(result, Problems):
        raise InvalidRecord(
            f"{name!a} is not a valid {model.model_fields['type_'].default}: {result}"
        )
    return result
