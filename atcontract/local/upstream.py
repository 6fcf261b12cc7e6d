"""Stands in for the services behind a PDS: the one that takes reports, and an appview."""

from datetime import UTC, datetime
from typing import Any

from aiohttp import web

from atcontract.protocol.jwt import read_jwt

_GET_RECORD = "/xrpc/com.atproto.repo.getRecord"
_FEED = "app.bsky.feed.generator"
# The methods of com.atproto that a PDS hands to its appview, and their answers for strangers.
_UNKNOWN = {
    _GET_RECORD: "RecordNotFound",
    "/xrpc/com.atproto.identity.resolveHandle": "HandleNotFound",
}


def _refusal(status: int, error: str) -> web.Response:
    message = "The local stand-in service holds no data"
    return web.json_response({"error": error, "message": message}, status=status)


def _feed_generator(request: web.BaseRequest) -> web.Response:
    """The PDS asks who generates a feed before it proxies getFeed: here, the record key's host."""
    repo, rkey = request.query.get("repo"), request.query.get("rkey")
    value = {"$type": _FEED, "did": f"did:web:{rkey}"}
    return web.json_response({"uri": f"at://{repo}/{_FEED}/{rkey}", "value": value})


class StandInService:
    """Keeps the reports that it is sent, and knows no account or record."""

    def __init__(self) -> None:
        self.reports: list[dict[str, Any]] = []

    async def answer(self, request: web.BaseRequest) -> web.Response:
        if request.path == "/xrpc/com.atproto.moderation.createReport":
            return await self._take_report(request)
        if request.path == _GET_RECORD and request.query.get("collection") == _FEED:
            return _feed_generator(request)
        if request.path in _UNKNOWN:
            return _refusal(400, _UNKNOWN[request.path])
        return _refusal(501, "MethodNotImplemented")

    async def _take_report(self, request: web.BaseRequest) -> web.Response:
        token = read_jwt(request.headers.get("Authorization", "").removeprefix("Bearer "))
        if not token:
            return _refusal(400, "InvalidRequest")
        try:
            report = await request.json() | {
                "id": len(self.reports) + 1,
                "reportedBy": token.claims["iss"],
                "createdAt": datetime.now(UTC).isoformat(timespec="milliseconds"),
            }
        except (LookupError, TypeError, ValueError):
            return _refusal(400, "InvalidRequest")
        self.reports.append(report)
        return web.json_response(report)
