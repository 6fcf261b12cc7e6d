"""Why a conversation with a server stopped short.

Skip            the work does not apply, or something it rests on is broken
  Unserved      the server does not offer an endpoint
  Forbidden     a safety rule kept a request from being sent
Inconclusive    the result is unknown
  NoAnswer      the connection failed, or the answer was too slow or too large
    TooLarge    it was past one of our limits
"""


class Skip(Exception):
    """The message says why, and what would enable the work."""


class Unserved(Skip):
    def __init__(self, nsid: str) -> None:
        super().__init__(f"the server does not serve {nsid}")
        self.nsid = nsid


class Forbidden(Skip):
    pass


class Inconclusive(Exception):
    pass


class NoAnswer(Inconclusive):
    pass


class TooLarge(NoAnswer):
    pass
