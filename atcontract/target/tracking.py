"""Keeps the ledger in step with the requests that a run sends, whichever check sends them."""

from collections.abc import Iterator
from dataclasses import replace

from atcontract.client.account import NAMESPACE, Account
from atcontract.client.effects import RecordWrite, input_of, record_writes
from atcontract.client.endpoints import (
    CREATE_ACCOUNT,
    CREATE_APP_PASSWORD,
    CREATE_INVITE_CODE,
    CREATE_INVITE_CODES,
    DELETE_ACCOUNT,
    REVOKE_APP_PASSWORD,
    UPLOAD_BLOB,
)
from atcontract.client.exchange import Exchange, Request
from atcontract.protocol.cid import Cid
from atcontract.protocol.syntax import is_nsid
from atcontract.target.ledger import Item, Ledger

_GET_ACCOUNT_INVITE_CODES = "com.atproto.server.getAccountInviteCodes"


def before_request(ledger: Ledger, request: Request) -> None:
    for item in _intended(ledger, request):
        ledger.expect(item)


def after_answer(ledger: Ledger, reply: Exchange) -> None:
    """After a crash or no answer, an item may exist all the same, so it stays in the ledger."""
    request, origin = reply.request, reply.request.origin
    if 400 <= reply.status < 500 or reply.status == 501:
        for item in _intended(ledger, request):
            ledger.change(item, -1)
    if not reply.ok or (request.method == "GET" and request.nsid != _GET_ACCOUNT_INVITE_CODES):
        return
    given, account = input_of(request), ledger.account_of(request)
    if request.nsid in (CREATE_INVITE_CODE, CREATE_INVITE_CODES):
        uses = given.get("useCount")
        for number, code in enumerate(_codes_in(reply)):
            ledger.change(Item("invite code", origin, "", None), -(number == 0))
            ledger.change(_invite(origin, code), uses if type(uses) is int and uses > 0 else 1)
    elif request.nsid == CREATE_ACCOUNT:
        ledger.change(_invite(origin, str(given.get("inviteCode"))), -1)
    elif request.nsid == DELETE_ACCOUNT:
        ledger.deleted.add(str(given.get("did")))
    elif account and account.created and request.nsid == _GET_ACCOUNT_INVITE_CODES:
        for code in _codes_in(reply):
            ledger.change(_invite(origin, code), 1)
    elif account and request.nsid == REVOKE_APP_PASSWORD:
        ledger.remove(Item("app password", origin, account.did, str(given.get("name"))))
    elif account:
        for index, write in enumerate(record_writes(request)):
            uri = reply.get("uri") or reply.get("results", index, "uri")
            _settle(ledger, account, write, uri if isinstance(uri, str) else "")


def _settle(ledger: Ledger, account: Account, write: RecordWrite, uri: str) -> None:
    item = _record(account, write)
    if write.action == "delete":
        ledger.remove(item)
    elif write.rkey is None and f"/{write.collection}/" in uri and _is_the_runs(account, write):
        ledger.change(replace(item, name=uri.rpartition("/")[2]), 1)
        ledger.change(item, -1)


def _intended(ledger: Ledger, request: Request) -> Iterator[Item]:
    if request.method != "POST":
        return
    origin = request.origin
    if request.nsid in (CREATE_INVITE_CODE, CREATE_INVITE_CODES):
        yield Item("invite code", origin, "", None)
    account = ledger.account_of(request)
    # An OAuth token does not show whose it is.
    owners = [account] if account else ledger.accounts
    supplied = [each.did for each in owners if not each.created and each.server.origin == origin]
    if request.nsid == UPLOAD_BLOB:
        for did in supplied:
            yield Item("blob", origin, did, str(Cid.for_raw(request.body or b"")))
    elif request.nsid == CREATE_APP_PASSWORD:
        for did in supplied:
            yield Item("app password", origin, did, str(input_of(request).get("name")))
    elif account:
        for write in record_writes(request):
            if write.action != "delete" and _is_the_runs(account, write):
                yield _record(account, write)


def _is_the_runs(account: Account, write: RecordWrite) -> bool:
    if write.collection.startswith(NAMESPACE):
        return True
    # A profile or the like may have been there before, so its check restores it instead.
    return account.disposable and (write.rkey != "self" or not is_nsid(write.collection))


def _record(account: Account, write: RecordWrite) -> Item:
    return Item("record", account.server.origin, account.did, write.rkey, write.collection)


def _invite(origin: str, code: str) -> Item:
    return Item("invite code", origin, "", code)


def _codes_in(reply: Exchange) -> list[str]:
    listed = reply.get("codes")
    groups = [reply.json, *(listed if isinstance(listed, list) else ())]
    found = []
    for group in groups:
        if isinstance(group, dict):
            more = group.get("codes")
            found += [group.get("code"), *(more if isinstance(more, list) else ())]
    return [code for code in found if isinstance(code, str)]
