"""An AppView that the run plays, and the views that it gives."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Any

from atcontract.client.hosting import Visit
from atcontract.handwritten.kit.did_web import WebDid, through_site
from atcontract.handwritten.kit.fixtures import site
from atcontract.handwritten.kit.sessions import NO_METHOD
from atcontract.protocol import cbor
from atcontract.protocol.cid import Cid
from atcontract.runner.dsl import Account, Context, Exchange, NeedsOption

POST = "app.bsky.feed.post"
_LONG_AGO = "2025-01-01T00:00:00.000Z"


@dataclass
class AppView:
    """It has a host to itself, so that checks can answer the same method at once."""

    identity: WebDid
    # The user's latest revision that it has indexed.
    rev: str

    @classmethod
    async def start(cls, ctx: Context, owner: Account) -> "AppView":
        """Skips unless the server reaches it. It never hears of the owner's later writes."""
        identity = WebDid(await ctx.use(site))
        service = {"id": "#bsky_appview", "type": "BskyAppView", "serviceEndpoint": identity.url()}
        identity.publish(service=[service])
        # The reference merges nothing unless the AppView has seen at least one record.
        appview = cls(identity, (await owner.write(collection=ctx.collection())).rev)
        ask = partial(appview.ask, owner, NO_METHOD, {}, {})
        reply, visits = await through_site(ask, lambda outcome: outcome[0].ok)
        if not (reply.ok and visits):
            raise NeedsOption(
                "needs the server to proxy to a subdomain of --fixture-url, "
                f"but it answered {reply.summary}"
            )
        return appview

    @property
    def header(self) -> dict[str, str]:
        return {"atproto-proxy": f"{self.identity.did}#bsky_appview"}

    async def ask(
        self, user: Account, nsid: str, params: dict[str, Any], answer: Any, status: int = 200
    ) -> tuple[Exchange, list[Visit]]:
        """Make a query through the PDS. Returns its reply, and what reached the AppView."""
        visits = self.identity.site.publish(
            self.identity.url(f"/xrpc/{nsid}"),
            json.dumps(answer).encode(),
            "application/json",
            status=status,
            headers={"atproto-repo-rev": self.rev},
        )
        return (await user.xrpc.query(nsid, params, headers=self.header, audited=False), visits)

    def strangers_post(self) -> dict[str, Any]:
        """The view of a post that is hosted elsewhere. Its author is the AppView's own DID."""
        did = self.identity.did
        record = {"$type": POST, "text": "atcontract", "createdAt": _LONG_AGO}
        return {
            "uri": f"at://{did}/{POST}/3lenkc2pa2222",
            "cid": str(Cid.for_cbor(cbor.encode(record))),
            "author": {"did": did, "handle": "stranger.example.com"},
            "record": record,
            "indexedAt": _LONG_AGO,
            "likeCount": 7,
        }
