from dataclasses import replace

import pytest
from click.testing import CliRunner

from atcontract.cli import main
from tests.rig import Reply, fault

HOSTILE = (
    "\x1b[2J\u202e\ud800\0</pre><script>document.title='run'</script><img src=x>"
    "\n# Heading\n```\n[x](javascript:1) \\| @everyone '; touch ran; $(touch ran) ]]>"
)
SOME = ["discovery.", "oauth.metadata.", "xrpc.errors.", "deployment.tls."]


@fault({}, on=["/xrpc/_health", "/.well-known/oauth-authorization-server"])
async def hostile_text(call):
    return Reply(400 if call.nsid else 200, {"error": HOSTILE, "issuer": HOSTILE})


@pytest.fixture(scope="session")
def clean_report(rig):
    return rig.run(only=SOME, profile="reference-pds")


@pytest.fixture(scope="session")
def broken_report(rig):
    return rig.run(hostile_text, only=SOME)


@pytest.fixture(scope="session")
def stock_report(rig):
    """A whole default run against the reference."""
    return rig.run()


@pytest.fixture(scope="session")
def hostile_report(broken_report):
    """A saved report can hold anything where a run writes its own words."""
    text = {"summary": HOSTILE, "fix": f"`{HOSTILE}`", "rerun": HOSTILE}
    return replace(
        broken_report,
        server_version=HOSTILE,
        profile=HOSTILE,
        notices=[HOSTILE],
        leftovers=[HOSTILE],
        causes=[replace(cause, **text) for cause in broken_report.causes],
        answers=[replace(each, question=HOSTILE, detail=HOSTILE) for each in broken_report.answers],
    )


@pytest.fixture
def cli():
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
