"""What the pytest plugin's fixtures give to a test."""

from atcontract.testing.async_user import AsyncUser
from atcontract.testing.backlinks import WaitForBacklinks
from atcontract.testing.bridge import PdsError
from atcontract.testing.oauth import ApproveOAuth
from atcontract.testing.pds import Pds, Scenario
from atcontract.testing.records import Backlink, InvalidRecord, Ref
from atcontract.testing.user import User

__all__ = [
    "ApproveOAuth",
    "AsyncUser",
    "Backlink",
    "InvalidRecord",
    "Pds",
    "PdsError",
    "Ref",
    "Scenario",
    "User",
    "WaitForBacklinks",
]
