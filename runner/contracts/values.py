"""Values of an exact size or format, for variants and samples."""

import base64

VALID_FORMATS = {
    "at-identifier": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa",
    "at-uri": "at://did:plc:aaaaaaaaaaaaaaaaaaaaaaaa/com.example.record/a",
    "cid": "bafyreigbtj4x7ip5legnfznufuopl4sg4knzc2cof6duas4b3q2fy6swua",
    "datetime": "2020-02-02T20:20:20.202Z",
    "did": "did:plc:aaaaaaaaaaaaaaaaaaaaaaaa",
    "handle": "nobody.example",
    "language": "en",
    "nsid": "com.example.record",
    "record-key": "a",
    "tid": "3jzfcijpj2z2a",
    "uri": "https://example.invalid/",
}
"""A value in each string format. None of them names anybody."""

INVALID_FORMATS = {
    "at-identifier": "not an identifier",
    "at-uri": "not an at-uri",
    "cid": "not a cid",
    "datetime": "not a datetime",
    "did": "not a did",
    "handle": "not a handle",
    "language": "not a language",
    "nsid": "not an nsid",
    "record-key": "not a record key",
    "tid": "not a tid",
    "uri": "not a uri",
}

STRETCHABLE_FORMATS = {"record-key": "a", "uri": "a:a", "did": "did:a:a"}
"""The shortest value of each format that stays valid as letters are added."""


def text(size: int, graphemes: int | None = None, format: str | None = None) -> str:
    """A string of `size` UTF-8 bytes.

    By default each grapheme takes two bytes, so a server that counts characters is caught.
    """
    if format is not None:
        return STRETCHABLE_FORMATS.get(format, "").ljust(size, "a")[:size]
    count = usual_graphemes(size) if graphemes is None else graphemes
    if count == 0:
        return ""
    width, wider = divmod(size, count)
    return _grapheme(width + 1) * wider + _grapheme(width) * (count - wider)


def usual_graphemes(size: int) -> int:
    return (size + 1) // 2


def usual_size(graphemes: int) -> int:
    """Three bytes make a letter and an accent, so a server that counts code points is caught."""
    return graphemes * 3


def json_bytes(size: int) -> dict[str, str]:
    return {"$bytes": base64.b64encode(bytes(size)).decode().rstrip("=")}


def concrete_mime_type(pattern: str) -> str:
    if pattern == "*/*":
        return "application/octet-stream"
    return "image/png" if pattern == "image/*" else pattern.replace("*", "example")


def _grapheme(size: int) -> str:
    return ("a" if size % 2 else "é") + "\N{COMBINING ACUTE ACCENT}" * ((size - 1) // 2)
