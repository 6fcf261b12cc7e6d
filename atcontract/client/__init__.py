"""Talks to servers: transport, XRPC, identity, firehose, OAuth."""

import sys

# httpx loads its own command line, with rich and pygments, unless that import fails. This
# halves the time that it takes to load.
if "httpx" not in sys.modules:
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    import httpx  # noqa: F401

    del sys.modules["httpx._main"]
