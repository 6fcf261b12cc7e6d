"""Publishes lexicons under the DID that the server was told to trust for them."""

from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from atcontract.client.forms import CAR_TYPE
from atcontract.client.hosting import Response, Site, Visit, document_response
from atcontract.handwritten.kit.fixtures import site
from atcontract.protocol.data_model import cid_of
from atcontract.protocol.keys import PrivateKey
from atcontract.protocol.publication import SCHEMAS
from atcontract.protocol.repo import build_repo
from atcontract.runner.dsl import Context, Needs, NeedsOption, fixture

_NOT_FOUND = document_response({"error": "RecordNotFound"}, 400)


@dataclass
class LexiconAuthority:
    """A did:web on the run's site, whose repository holds the lexicons."""

    site: Site
    did: str
    _records: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        host = self.did.removeprefix("did:web:")
        if not f".{host}".endswith(f".{self.site.host()}"):
            raise NeedsOption("needs --lexicon-authority to be a did:web at or under --fixture-url")
        subdomain = host.removesuffix(self.site.host()).rstrip(".")
        # The same in every run, since servers keep the document. It is no secret: a proof is
        # only ever fetched from the site.
        self._key = PrivateKey("k256", sha256(self.did.encode()).digest())
        key = {"id": f"{self.did}#atproto", "type": "Multikey", "controller": self.did}
        pds = {"id": "#atproto_pds", "type": "AtprotoPersonalDataServer"}
        self.site.publish_did(
            subdomain,
            verificationMethod=[{**key, "publicKeyMultibase": self._key.public_key.multikey}],
            service=[{**pds, "serviceEndpoint": self.site.url(subdomain=subdomain)}],
        )
        url = self.site.url("/xrpc/com.atproto.sync.getRecord", subdomain)
        self._proofs = self.site.route(url, self._prove)
        url = self.site.url("/xrpc/com.atproto.repo.getRecord", subdomain)
        self._reads = self.site.route(url, self._read)

    def was_asked(self, nsid: str) -> bool:
        return any(visit.url.query.get("rkey") == nsid for visit in (*self._proofs, *self._reads))

    def publish(self, nsid: str, **defs: dict[str, Any]) -> str:
        schema = {"$type": SCHEMAS, "lexicon": 1, "id": nsid, "defs": defs}
        self._records[f"{SCHEMAS}/{nsid}"] = schema
        return nsid

    def publish_set(self, nsid: str, *permissions: dict[str, Any]) -> str:
        entries = [{"type": "permission", **each} for each in permissions]
        main = {"type": "permission-set", "title": "atcontract", "permissions": entries}
        return self.publish(nsid, main=main)

    def _read(self, visit: Visit) -> Response:
        path = f"{SCHEMAS}/{visit.url.query.get('rkey')}"
        if (value := self._records.get(path)) is None:
            return _NOT_FOUND
        cid = str(cid_of(value))
        return document_response({"uri": f"at://{self.did}/{path}", "cid": cid, "value": value})

    def _prove(self, visit: Visit) -> Response:
        if f"{SCHEMAS}/{visit.url.query.get('rkey')}" not in self._records:
            return _NOT_FOUND
        export = build_repo(self.did, self._records, self._key)
        return Response(export, headers={"Content-Type": CAR_TYPE})


@fixture(Needs(options=["lexicon_authority"]))
async def lexicon_authority(ctx: Context) -> LexiconAuthority:
    return LexiconAuthority(await ctx.use(site), ctx.settings.lexicon_authority or "")
