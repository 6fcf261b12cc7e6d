"""Seeded repositories that resemble an active Bluesky account's."""

import random
from datetime import UTC, datetime

from atcontract.protocol.cid import Cid
from atcontract.protocol.keys import PrivateKey
from atcontract.protocol.repo import build_repo
from atcontract.protocol.tid import make_tid

KEY = PrivateKey("k256", bytes(range(32)))
WORDS = ["the", "a", "of", "and", "today", "really", "people", "think", "café", "日本", "🙂"]


def write_repo(file, count):
    unfinished = file.with_suffix(".part")
    unfinished.write_bytes(realistic_repo(count))
    unfinished.rename(file)


def realistic_repo(count):
    rng = random.Random(count)
    kinds = {"feed.like": like, "feed.repost": like, "graph.follow": follow, "feed.post": post}
    records, moment = {}, 1_700_000_000_000_000
    for kind in rng.choices(list(kinds), weights=(55, 10, 10, 25), k=count):
        moment += rng.randrange(1, 60_000_000)
        created = datetime.fromtimestamp(moment / 1e6, UTC).isoformat(timespec="milliseconds")
        records[f"app.bsky.{kind}/{make_tid(moment, rng.getrandbits(10))}"] = {
            "$type": f"app.bsky.{kind}",
            "createdAt": created.replace("+00:00", "Z"),
            **kinds[kind](rng),
        }
    return build_repo(did(rng), records, KEY)


def did(rng):
    return "did:plc:" + str(Cid.for_raw(rng.randbytes(8)))[10:34]


def strong_ref(rng):
    uri = f"at://{did(rng)}/app.bsky.feed.post/{make_tid(rng.getrandbits(51))}"
    return {"uri": uri, "cid": str(Cid.for_cbor(uri.encode()))}


def like(rng):
    return {"subject": strong_ref(rng)}


def follow(rng):
    return {"subject": did(rng)}


def post(rng):
    """Half are replies, a fifth have an image, and a tenth mention someone."""
    record = {"text": " ".join(rng.choices(WORDS, k=rng.randint(2, 40))), "langs": ["en"]}
    if rng.random() < 0.5:
        record["reply"] = {"root": strong_ref(rng), "parent": strong_ref(rng)}
    if rng.random() < 0.2:
        blob = {
            "$type": "blob",
            "ref": Cid.for_raw(rng.randbytes(8)),
            "mimeType": "image/jpeg",
            "size": rng.randrange(20_000, 1_000_000),
        }
        image = {"alt": "", "image": blob, "aspectRatio": {"width": 2000, "height": 1500}}
        record["embed"] = {"$type": "app.bsky.embed.images", "images": [image]}
    if rng.random() < 0.1:
        mention = {"$type": "app.bsky.richtext.facet#mention", "did": did(rng)}
        record["facets"] = [{"index": {"byteStart": 0, "byteEnd": 3}, "features": [mention]}]
    return record
