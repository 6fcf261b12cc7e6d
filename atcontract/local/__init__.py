"""The reference PDS and the services around it, run on loopback."""

from atcontract.local.stack import LocalStack

__all__ = ["LocalStack"]
