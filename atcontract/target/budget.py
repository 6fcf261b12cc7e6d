"""The light run: how much a run may write to somebody's real account."""

import re
from collections import Counter

from atcontract.client.effects import RecordWrite, record_writes
from atcontract.client.errors import Forbidden
from atcontract.client.exchange import Exchange, Request
from atcontract.target.ledger import Ledger
from atcontract.target.reserves import points_of

MAX_COMMITS = 60
MAX_POINTS = 250
_CLEAN_UP_COMMITS = 3
_ORDINARY_KEY = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_ORDINARY_COLLECTION = 100
_ORDINARY_BODY = 32 * 2**10
_REMEDY = "allow it with --disposable-account, or let the run create accounts"


class WriteBudget:
    """Refuses a write to a real account that is unusual, or would take the run past its limits.

    The clean-up's deletions count toward both limits.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._commits: Counter[str] = Counter()
        self._points: Counter[str] = Counter()

    def admit(self, request: Request) -> None:
        writes = record_writes(request)
        account = writes and self._ledger.account_of(request)
        if not account or account.disposable or self._ledger.removing:
            return
        if len(request.body or b"") > _ORDINARY_BODY or not all(map(_is_ordinary, writes)):
            raise Forbidden(f"a supplied account takes ordinary values only; {_REMEDY}")
        did = account.did
        points = self._points[did] + points_of(writes)
        to_delete = len(self._ledger.of(account, "record")) + len(writes)
        if self._commits[did] + _CLEAN_UP_COMMITS >= MAX_COMMITS or points + to_delete > MAX_POINTS:
            raise Forbidden(
                f"a supplied account takes at most {MAX_COMMITS} commits and {MAX_POINTS} "
                f"write points a run; {_REMEDY}"
            )
        self._commits[did] += 1
        self._points[did] = points

    def observe(self, reply: Exchange) -> None:
        """A refused write makes no commit, though it may cost points."""
        refused = 400 <= reply.status < 500 and record_writes(reply.request)
        if account := refused and self._ledger.account_of(reply.request):
            self._commits[account.did] -= 1


def _is_ordinary(write: RecordWrite) -> bool:
    plain_key = write.rkey is None or _ORDINARY_KEY.fullmatch(write.rkey) is not None
    return plain_key and len(write.collection) <= _ORDINARY_COLLECTION
