"""Which strings are links, and which paths a record can have."""

import json
import random
from importlib import import_module

import pytest

from atcontract.codegen.compile.generate import generate
from atcontract.testing.links import link_target
from atcontract.testing.paths import require_path

# As a real Constellation indexes them.
TARGETS = {
    "HTTPS://User@Example.COM:443/A/./b/../%7e%2f?Q=%41#F": "https://User@example.com:443/A/~%2F?Q=A#F",
    "https://example.com": "https://example.com",
    "https://example.com:/a/..": "https://example.com/",
    "http://[0:0:0:0:0:0:0:1]/": "http://[::1]/",
    "URN:ISBN:a/../b": "urn:ISBN:a/../b",
    "AT://Alice.Test/a.b.C/Key/": "at://alice.test/a.b.C/Key",
    "at://did:web:A.test/a.b.c/x/../y#/é": None,
    "at://did:web:A.test/a.b.c/x/../y#/z": "at://did:web:A.test/a.b.c/y#/z",
    "did:web:A.test%3a80": "did:web:A.test%3a80",
    "https://example.com/é": None,
    "https://example.com/100%": None,
    "https://example.com/a|b": None,
    "note: not a link": None,
}


@pytest.mark.parametrize(("text", "target"), TARGETS.items())
def test_targets_are_normalised_as_in_constellation(text, target):
    assert link_target(text) == target


def test_a_normal_form_is_its_own_normal_form():
    rng = random.Random(1)
    parts = ["/", "/", "//", ".", "..", "%2E", "%2f", "%41", "A", ":", "@", "?", "#", "[::1]", "1"]
    for _ in range(3000):
        text = rng.choice(["X:", "X://", "at://"]) + "".join(rng.choices(parts, k=6))
        if (target := link_target(text)) is not None:
            assert link_target(target) == target, text


def shape(**properties):
    return {"type": "object", "properties": properties}


def array(items):
    return {"type": "array", "items": items}


URI, ITEM = {"type": "string", "format": "uri"}, {"type": "ref", "ref": "#item"}
UNION = {"type": "union", "refs": ["#item", "com.atproto.repo.strongRef"]}
POST = shape(
    subject={"type": "ref", "ref": "com.atproto.repo.strongRef"},
    tags={"type": "ref", "ref": "#tags"},
    items=array(ITEM),
    features=array(UNION),
    embed=UNION,
    anything={"type": "unknown"},
    count={"type": "integer"},
    **{"from": URI},
)


@pytest.fixture(scope="module")
def post(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paths")
    main = {"type": "record", "key": "tid", "record": POST}
    defs = {"main": main, "item": shape(link=URI, next=ITEM), "tags": array(URI)}
    (folder / "in").mkdir()
    (folder / "in/post.json").write_text(json.dumps({"lexicon": 1, "id": "a.b.post", "defs": defs}))
    generate(folder / "in", folder / "path_schemas")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return import_module("path_schemas.models.a.b.post").Record


@pytest.mark.parametrize(
    "path",
    [
        *("subject.uri", "from", "tags[]", "items[].link", "items[a.b.post#item].next.next.link"),
        *("features[com.atproto.repo.strongRef].uri", "embed.link", "anything.at[].all"),
    ],
)
def test_a_path_of_the_model_is_accepted(post, path):
    require_path(post, path)


@pytest.mark.parametrize(
    ("path", "hint"),
    [
        ("subject", "subject.cid, subject.uri"),
        ("subject.url", "subject.uri"),
        ("tags", r"tags\[\]"),
        ("items.link", r"items\[\]"),
        ("features[].link", r"features\[a.b.post#item\]"),
        ("features[a.b.post#itme].link", r"features\[a.b.post#item\]"),
        ("features[a.b.post#item].uri", r"#item\].link"),
        ("embed.lnik", "embed.link"),
        ("from_", "from"),
        ("count", "as an NSID"),
        ("from.more", "as an NSID"),
        ("tags[", r"tags\[\]"),
        ("", "subject"),
    ],
)
def test_any_other_path_is_refused_with_those_that_exist(post, path, hint):
    with pytest.raises(ValueError, match=hint):
        require_path(post, path)
