"""What resembles a reverse proxy's mistake, but is the server's doing or no fault at all."""

import pytest

from tests.rig import Reply, error, fault
from tests.rig.outcome import broken

ASSETS = "deployment.oauth.assets"


def html(text):
    return Reply(200, body=text.encode(), headers={"Content-Type": "text/html"})


def test_the_servers_own_upload_limit(rig):
    @fault({}, on="repo.uploadBlob")
    async def limited(call):
        return error(400, "BlobTooLarge") if len(call.body) > 10**6 else None

    report = rig.run(limited, mode="mutate", only="deployment.proxy.upload-limit")
    assert [cause.id for cause in report.causes] == ["upload-limit-low"]


@pytest.mark.parametrize(("times", "causes"), [(1, []), (100, ["upload-capped"])])
def test_a_hang_up_is_a_limit_only_if_it_comes_again(rig, times, causes):
    left = iter(range(times))

    @fault({}, on="repo.uploadBlob")
    async def hangs_up(call):
        if len(call.body) > 10**6 and next(left, None) is not None:
            call.hang_up()

    report = rig.run(hangs_up, mode="mutate", only="deployment.proxy.upload-limit")
    assert ([cause.id for cause in report.causes], report.exit_status) == (causes, 0)


def test_a_server_that_hides_a_write_at_every_address_is_no_cache(rig):
    @fault({}, on="repo.listRecords")
    async def lists_nothing(call):
        return Reply(200, {"records": []})

    assert not broken(rig.run(lists_nothing, mode="mutate", only="deployment.cache.fresh"))


def test_a_server_that_asks_for_no_credentials_is_no_cache(rig):
    @fault({}, on="server.getSession")
    async def tells_anyone(call):
        return Reply(200, {"did": call.stack.account.did, "handle": call.stack.account.handle})

    assert not broken(rig.run(tells_anyone, mode="mutate", only="deployment.cache.private"))


def test_one_page_for_every_path_is_no_missing_route(rig):
    @fault({}, on="/oauth/*")
    async def single_page(call):
        return html("<p>Sign in") if call.method == "GET" else None

    check = "deployment.oauth.routes"
    assert rig.run(single_page, only=check)[check].verdict == "pass"


@pytest.mark.parametrize(
    ("page", "verdict"),
    [
        ("<title>Sign in</title><script src=/lost.js></script><noscript>Sorry</noscript>", "fail"),
        ("<script src=/lost.js></script><form></form>", "warn"),
        ("<script src=/lost.js></script><p>No request is pending.", "warn"),
        ("<script src=/lost.js></script><script src=//cdn.invalid/app.js></script>", "warn"),
        ("<base href=/files/><script src=/lost.js></script><script src=app.js></script>", "warn"),
        ("<base href=/files/><script src=' app.js'></script>", "pass"),
        ("<script src='http://['></script><script src='data:,'></script>", "skip"),
        ("<![nonsense[ <script", "skip"),
    ],
)
def test_a_missing_script_fails_only_a_page_that_stays_blank(rig, page, verdict):
    @fault({}, on=["/oauth/authorize", "/files/app.js"])
    async def other_page(call):
        script = Reply(200, body=b"draw()", headers={"Content-Type": "text/javascript"})
        return script if call.path.endswith(".js") else html(page)

    assert rig.run(other_page, only=[ASSETS, "deployment.clock."])[ASSETS].verdict == verdict
