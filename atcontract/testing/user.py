"""An account as a test sees it."""

from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import SecretStr

from atcontract.client.account import Account
from atcontract.client.endpoints import LIST_RECORDS
from atcontract.client.errors import Skip
from atcontract.client.exchange import Exchange
from atcontract.client.forms import batch_write
from atcontract.client.listing import read_listing
from atcontract.protocol.fields import Blob, Model, RecordModel
from atcontract.protocol.validation import Problems, validate_json
from atcontract.testing.bridge import Bridge
from atcontract.testing.records import (
    InvalidRecord,
    Ref,
    collection_of,
    require_within,
    write_fields,
)

M = TypeVar("M", bound=Model)
R = TypeVar("R", bound=RecordModel)
# The reference's limit for one applyWrites.
_BATCH = 200
_PAGES = 1000


class User:
    """A signed-in account. Every method blocks until the server has answered."""

    def __init__(self, account: Account, namespace: str, bridge: Bridge) -> None:
        self.did = account.did
        self.handle = account.handle
        self.password = SecretStr(account.password)
        self._account = account
        self._namespace = namespace
        self._run = bridge.run

    def __repr__(self) -> str:
        return f"<User {self.handle!a} {self.did!a}>"

    @property
    def access_token(self) -> SecretStr:
        return SecretStr(self._account.access_token)

    def create(self, record: RecordModel, rkey: str | None = None) -> Ref:
        __tracebackhide__ = True
        return self._run(self._write("createRecord", write_fields(self._namespace, record, rkey)))

    def put(self, record: RecordModel, rkey: str | None = None) -> Ref:
        """Create or replace. `rkey` may be left out where the lexicon fixes it."""
        __tracebackhide__ = True
        fields = write_fields(self._namespace, record, rkey)
        if fields["rkey"] is None:
            raise InvalidRecord(f"putting a {fields['collection']} needs an rkey")
        return self._run(self._write("putRecord", fields))

    def create_many(self, records: Iterable[RecordModel]) -> list[Ref]:
        """In few commits. Nothing is sent unless all are valid."""
        __tracebackhide__ = True
        return self._run(self._apply([write_fields(self._namespace, r, None) for r in records]))

    def delete(self, record: Ref | str) -> None:
        """`record` is what a write returned, or an AT URI."""
        __tracebackhide__ = True
        uri = record if isinstance(record, str) else record.uri
        repo, *path = uri.removeprefix("at://").split("/")
        if repo not in (self.did, self.handle) or len(path) != 2:
            raise InvalidRecord(f"{uri!r} is not a record of {self.did}")
        require_within(self._namespace, path[0])
        self._run(self._delete(*path))

    def upload(self, data: bytes, mime_type: str) -> Blob:
        __tracebackhide__ = True
        return self._run(self._upload(data, mime_type))

    def records(self, model: type[R]) -> dict[str, R]:
        """The account's records of one type, by record key."""
        __tracebackhide__ = True
        listed = self._run(list_records(self._account, collection_of(model)))
        return {rkey: _read(model, value, rkey) for rkey, value in sorted(listed.items())}

    async def _write(self, method: str, fields: dict[str, Any]) -> Ref:
        return _ref(await self._account.repo(method, **fields))

    async def _apply(self, records: list[dict[str, Any]]) -> list[Ref]:
        refs = []
        for start in range(0, len(records), _BATCH):
            writes = [_creation(**fields) for fields in records[start : start + _BATCH]]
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


def _creation(collection: str, rkey: str | None, record: dict[str, Any]) -> dict[str, Any]:
    return batch_write("create", collection, rkey, record)


def _ref(reply: Exchange, *path: str | int) -> Ref:
    return Ref(reply.need(str, *path, "uri"), reply.need(str, *path, "cid"))


def _read(model: type[M], value: Any, name: str) -> M:
    __tracebackhide__ = True
    result = validate_json(model, value)
    if isinstance(result, Problems):
        raise InvalidRecord(
            f"{name!a} is not a valid {model.model_fields['type_'].default}: {result}"
        )
    return result
