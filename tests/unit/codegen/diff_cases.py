"""Pairs of lexicons that differ in one way: at least one for each rule of the changelog."""

from tests.unit.codegen.lexicon_files import INTEGER, STRING, body, document, obj, ref, union

CLIENTS, SERVERS, BOTH, NOBODY = ("clients",), ("servers",), ("clients", "servers"), ()
OPPOSITE = {CLIENTS: SERVERS, SERVERS: CLIENTS, BOTH: BOTH, NOBODY: NOBODY}
SHARED = document("com.example.defs", a=obj(), b=obj(), word=STRING)
A, B = "com.example.defs#a", "com.example.defs#b"


def string(**keywords):
    return obj(x={**STRING, **keywords})


def blob(*accept):
    return obj(x={"type": "blob", "accept": accept})


def procedure(**parts):
    return document(main={"type": "procedure", **parts})


def record(key):
    return document(main={"type": "record", "key": key, "record": obj()})


def permissions(*lists):
    each = ({"type": "permission", "resource": "repo", **terms} for terms in lists)
    return document(main={"type": "permission-set", "permissions": list(each)})


POSTS, LIKES = ["com.example.post"], ["com.example.like"]


def change(old, new, rule, hurts, back=None, back_hurts=None):
    """The rule and who is hurt: from old to new, and on the way back."""
    return old, new, rule, hurts, back or rule, back_hurts or OPPOSITE[hurts]


# Who is hurt is given for a request body.
SCHEMA_CASES = [
    change(obj(), string(), "optional-field-added", NOBODY, "optional-field-removed"),
    change(obj(), obj("x", x=STRING), "required-field-added", CLIENTS, "required-field-removed"),
    change(string(), obj("x", x=STRING), "field-made-required", CLIENTS, "field-made-optional"),
    change(
        string(), obj((), "x", x=STRING), "field-made-nullable", SERVERS, "field-made-non-nullable"
    ),
    change(string(), obj(x=INTEGER), "type-changed", BOTH),
    change(string(), obj(x=ref(A)), "type-changed", BOTH),
    change(string(), obj(x=ref("com.example.defs#word")), "ref-changed", NOBODY),
    change(string(), string(maxLength=9), "bound-tightened", CLIENTS, "bound-loosened"),
    change(
        string(minGraphemes=1), string(minGraphemes=2), "bound-tightened", CLIENTS, "bound-loosened"
    ),
    change(
        obj(x=INTEGER),
        obj(x={**INTEGER, "minimum": 0}),
        "bound-tightened",
        CLIENTS,
        "bound-loosened",
    ),
    change(string(), string(format="did"), "format-added", CLIENTS, "format-removed"),
    change(string(format="tid"), string(format="did"), "format-changed", BOTH),
    change(string(), string(const=""), "const-added", CLIENTS, "const-removed"),
    change(string(const="a"), string(const="b"), "const-changed", BOTH),
    change(string(), string(enum=["a"]), "enum-added", CLIENTS, "enum-removed"),
    change(
        string(enum=["a"]),
        string(enum=["a", "b"]),
        "enum-value-added",
        SERVERS,
        "enum-value-removed",
    ),
    change(string(), string(knownValues=["a"]), "known-value-added", NOBODY, "known-value-removed"),
    change(string(), string(default=""), "default-changed", NOBODY),
    change(blob("image/png"), blob("image/*"), "accept-widened", SERVERS, "accept-narrowed"),
    change(union(A), union(A, B), "open-union-extended", NOBODY, "union-variant-removed", BOTH),
    change(
        union(A, closed=True),
        union(A, B, closed=True),
        "closed-union-extended",
        SERVERS,
        "union-variant-removed",
        BOTH,
    ),
    change(union(A), union(A, closed=True), "union-closed", CLIENTS, "union-opened"),
    change(string(), string(description="DEPRECATED: use y"), "deprecated", NOBODY, "undeprecated"),
    change(string(description="A"), string(description="B"), "reworded", NOBODY),
]
JSON, CAR = {"encoding": "application/json"}, {"encoding": "application/vnd.ipld.car"}
DOCUMENT_CASES = [
    change(SHARED, procedure(), "schema-added", NOBODY, "schema-removed", CLIENTS),
    change(
        document(a=STRING),
        document(a=STRING, b=STRING),
        "definition-added",
        NOBODY,
        "definition-removed",
        BOTH,
    ),
    change(procedure(), document(main={"type": "query"}), "type-changed", BOTH),
    change(procedure(), procedure(output=JSON), "body-added", SERVERS, "body-removed"),
    change(
        procedure(input=JSON),
        procedure(input=body(obj())),
        "body-schema-added",
        CLIENTS,
        "body-schema-removed",
    ),
    change(procedure(input=JSON), procedure(input=CAR), "encoding-changed", BOTH),
    change(procedure(), procedure(errors=[{"name": "No"}]), "error-added", NOBODY, "error-removed"),
    change(
        procedure(),
        procedure(parameters={**obj("x", x=STRING), "type": "params"}),
        "required-field-added",
        CLIENTS,
        "required-field-removed",
    ),
    change(record("tid"), record("any"), "record-key-changed", BOTH),
    change(
        permissions({"collection": POSTS}),
        permissions({"collection": POSTS + LIKES}),
        "permission-added",
        NOBODY,
        "permission-removed",
        CLIENTS,
    ),
]
