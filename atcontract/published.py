"""Lexicon resolution: from an NSID, by way of DNS, to a signed record in its owner's repository."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from atcontract.client import identity
from atcontract.client.endpoints import GET_PROOF
from atcontract.client.errors import Inconclusive, Skip
from atcontract.client.transport import Transport
from atcontract.client.xrpc import Xrpc
from atcontract.protocol import data_model
from atcontract.protocol.errors import InputError, ProtocolError
from atcontract.protocol.keys import PublicKey
from atcontract.protocol.publication import SCHEMAS, authority_record
from atcontract.protocol.repo import verify_repo
from atcontract.target.settings import TargetSettings

T = TypeVar("T")


class PublishedLexicon(NamedTuple):
    """A lexicon's record, as JSON, whose proof has been verified."""

    uri: str
    cid: str
    record: dict[str, Any]


class _Publisher(NamedTuple):
    did: str
    pds: Xrpc
    key: PublicKey


class LexiconResolver:
    """Looks each authority up once."""

    def __init__(self, web: Xrpc) -> None:
        self._web = web
        self._publishers: dict[str, asyncio.Task[_Publisher | None]] = {}

    async def fetch(self, nsids: Iterable[str]) -> dict[str, PublishedLexicon]:
        """Those that are published. Where that cannot be told, an error gives each reason once."""
        wanted = sorted(nsids)
        results = await asyncio.gather(*map(self._fetch, wanted), return_exceptions=True)
        found, failed = {}, defaultdict[str, list[str]](list)
        for nsid, result in zip(wanted, results, strict=True):
            if isinstance(result, Inconclusive | Skip | ProtocolError | InputError):
                failed[str(result)].append(nsid)
            elif isinstance(result, BaseException):
                raise result
            elif result:
                found[nsid] = result
        if failed:
            raise InputError("\n".join(_unresolved(*each) for each in failed.items()))
        return found

    async def _fetch(self, nsid: str) -> PublishedLexicon | None:
        name = authority_record(nsid)
        if name not in self._publishers:
            self._publishers[name] = asyncio.create_task(self._publisher(name))
        if not (publisher := await self._publishers[name]):
            return None
        did, pds, key = publisher
        params = {"did": did, "collection": SCHEMAS, "rkey": nsid}
        proof = await pds.query(GET_PROOF, params)
        if proof.error == "RecordNotFound":
            return None
        if not proof.ok:
            raise InputError(f"{pds.origin} answered {proof.outcome}")
        repo = verify_repo(proof.body, key=key, did=did, partial=True)
        path = f"{SCHEMAS}/{nsid}"
        if path not in repo.tree.records:
            if any(part.low < path.encode() < part.high for part in repo.tree.missing):
                raise InputError(f"the proof from {pds.origin} does not reach the record")
            return None
        record = data_model.to_json(repo.record(path))
        if (record.get("$type"), record.get("id")) != (SCHEMAS, nsid):
            raise InputError("its record is not a lexicon with that id")
        return PublishedLexicon(f"at://{did}/{path}", str(repo.tree.records[path]), record)

    async def _publisher(self, name: str) -> _Publisher | None:
        dids = identity.dids_in(await self._web.transport.policy.txt_records(name) or [])
        if len(dids) > 1:
            raise InputError(f"{name} names more than one DID")
        if not dids:
            return None
        document = await identity.resolve_did(self._web, dids[0], self._web.origin)
        pds, key = identity.pds_endpoint(document), identity.signing_key_in(document)
        if document.get("id") != dids[0] or not (pds and key):
            raise InputError(f"the document of {dids[0]} lacks its id, its PDS or its signing key")
        return _Publisher(dids[0], Xrpc(self._web.transport, pds.rstrip("/")), key)


def _unresolved(reason: str, nsids: list[str]) -> str:
    more = f" and {len(nsids) - 1} more" if nsids[1:] else ""
    return f"{nsids[0]}{more} could not be resolved: {reason}"


def with_resolver(
    work: Callable[[LexiconResolver], Awaitable[T]], plc_url: str | None, dns_server: str | None
) -> T:
    """A public PLC directory leads to public hosts only, and one on loopback to no others."""
    settings = TargetSettings(identity.PUBLIC_DIRECTORY, plc_url=plc_url, dns_server=dns_server)
    directory = settings.plc_url or identity.PUBLIC_DIRECTORY

    async def run() -> T:
        async with Transport(directory, settings.network, readonly=True) as transport:
            if transport.loopback and not dns_server:
                raise InputError("With a --plc-url on loopback, name the DNS server: --dns-server.")
            return await work(LexiconResolver(Xrpc(transport, directory)))

    return asyncio.run(run())
