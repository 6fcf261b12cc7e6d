"""Finds out whether a server knows a lexicon: none has to be known.

The records here are Bluesky's, as servers know no others. They refer only to their own author.
"""

from collections.abc import Iterable
from typing import Any

from atcontract.handwritten.kit.cases import Cases, CaseWriter, quoted
from atcontract.handwritten.kit.writer import Draft, Method
from atcontract.runner.dsl import Account, Context, Skip

POST = "app.bsky.feed.post"
LIKE = "app.bsky.feed.like"
REPOST = "app.bsky.feed.repost"
GENERATOR = "app.bsky.feed.generator"
LIST_ITEM = "app.bsky.graph.listitem"
VERIFICATION = "app.bsky.graph.verification"
CREATED_AT = "2024-01-01T00:00:00.000Z"


async def validating_writer(ctx: Context, account: Account, collection: str) -> CaseWriter:
    """A writer that demands validation, in a collection that the server is seen to validate."""
    did = account.did
    fields = {
        POST: {"text": "atcontract"},
        GENERATOR: {"did": "did:web:feeds.example.com", "displayName": "atcontract"},
        LIST_ITEM: {"subject": did, "list": f"at://{did}/app.bsky.graph.list/2222222222222"},
        VERIFICATION: {"subject": did, "handle": account.handle, "displayName": "atcontract"},
    }[collection]
    writer = CaseWriter(
        ctx, account, collection, {**fields, "createdAt": CREATED_AT}, validate=True
    )
    reply = await writer.control(Method.CREATE)
    status = reply.get("validationStatus")
    if reply.ok and status is None:
        # Success under validate true means validation, unless the flag has no effect.
        unknown = writer.draft(collection=ctx.collection())
        status = None if (await writer.write(Method.CREATE, unknown)).ok else "valid"
    if not reply.ok or status != "valid":
        seen = "accepted without a sign of validation" if reply.ok else f"met with {reply.summary}"
        raise Skip(f"needs a server that knows the lexicon {collection}: a valid record was {seen}")
    return writer


def facet(feature: dict[str, Any], start: int = 0) -> dict[str, Any]:
    """The fields of a post with one rich-text feature."""
    return {"facets": [{"index": {"byteStart": start, "byteEnd": 1}, "features": [feature]}]}


def collection_for(format: str) -> str:
    """A collection whose lexicon uses this string format."""
    if format in ("cid", "language", "uri"):
        return POST
    return VERIFICATION if format == "handle" else LIST_ITEM


def _carrying(writer: CaseWriter, format: str, text: str) -> Draft:
    """A record of `collection_for(format)` that is valid if `text` has that format."""
    if format == "tid":
        return writer.draft(rkey=text)
    own_post = f"at://{writer.account.did}/{POST}/2222222222222"
    fields: dict[str, dict[str, Any]] = {
        "at-uri": {"list": text},
        "cid": {
            "embed": {"$type": "app.bsky.embed.record", "record": {"uri": own_post, "cid": text}}
        },
        "datetime": {"createdAt": text},
        "did": {"subject": text},
        "handle": {"handle": text},
        "language": {"langs": [text]},
        "uri": facet({"$type": "app.bsky.richtext.facet#link", "uri": text}),
    }
    return writer.draft(fields[format])


def format_cases(writer: CaseWriter, format: str, texts: Iterable[str]) -> Cases:
    return {f"the {format} {quoted(text)}": _carrying(writer, format, text) for text in texts}
