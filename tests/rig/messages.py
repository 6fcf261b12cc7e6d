"""Requests and replies as a fault edits them."""

import json
from collections.abc import AsyncIterator
from urllib.parse import parse_qsl, urlencode

from multidict import CIMultiDict

from tests.rig.archive import Archive


def _json_or_none(body):
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


class _View:
    """The body in another form. Edit it in place, or assign to it."""

    def __init__(self, read, write):
        self.read, self.write = read, write

    def __get__(self, message, _owner):
        if message._view is not self:
            message.body = message.body
            self.__set__(message, self.read(message.body))
            message._unedited = self.write(message._value)
        return message._value

    def __set__(self, message, value):
        message._view, message._value, message._unedited = self, value, None


class Message:
    json = _View(_json_or_none, lambda value: json.dumps(value).encode())
    form = _View(
        lambda body: dict(parse_qsl(body.decode(), keep_blank_values=True)),
        lambda value: urlencode(value).encode(),
    )
    car = _View(Archive.read, bytes)

    def __init__(self, headers, body):
        self.headers = CIMultiDict(headers)
        self.body = body

    @property
    def body(self):
        # A body that was only looked at keeps its exact bytes.
        if self._view and (written := self._view.write(self._value)) != self._unedited:
            return written
        return self._body

    @body.setter
    def body(self, body):
        self._body, self._view = body.encode() if isinstance(body, str) else body, None


class Reply(Message):
    """Content-Length is kept true while it is there; remove it and the body goes in chunks."""

    cut_after: int | None = None
    """Drop the connection after this many bytes of the body."""
    chunks: AsyncIterator | None = None
    """Sent in place of the body, for as long as they come."""
    messages: AsyncIterator | None = None
    """What an accepted WebSocket sends: frames, bytes or text."""
    close_code = 1000
    answers_pings = True

    def __init__(self, status=200, json=None, *, body=b"", headers=()):
        usual = {"Content-Length": "0", "Access-Control-Allow-Origin": "*"}
        super().__init__(usual, body)
        self.status = status
        if json is not None:
            self.json, self.headers["Content-Type"] = json, "application/json; charset=utf-8"
        self.headers.update(headers)

    @property
    def ok(self):
        return 200 <= self.status < 300


def error(status=400, name="InvalidRequest", message="Refused"):
    return Reply(status, {"error": name, "message": message})
