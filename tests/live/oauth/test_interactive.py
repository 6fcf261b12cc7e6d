"""A person signs in, in a real browser."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.rig import wire

CHROMIUM = shutil.which("chromium")
# Nothing but loopback resolves, whatever the browser would like to contact.
CONFINED = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"


def approve_in_chromium(url, account):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=[CONFINED, "--no-proxy-server"]
        )
        page = browser.new_page(locale="en")
        page.goto(url)
        page.get_by_role("button", name="Sign in").click()
        page.locator("[name=username]").fill(account.handle)
        page.locator("[name=password]").fill(account.password)
        page.locator("[name=password]").press("Enter")
        page.get_by_role("button", name="Authorize").click()
        page.get_by_text("You can close this tab").wait_for()


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
def test_one_approval_serves_the_run(rig):
    command = [sys.executable, "-m", "atcontract", "check", rig.url, "--interactive", "--json"]
    options = ["--mode", "mutate", "--only", "oauth.", "--only", "permissions."]
    with rig.under(None):
        account = rig.new_account()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([*command, *options], **pipes) as run:
            try:
                url = next(line for line in run.stderr if "/oauth/authorize?" in line)
                approve_in_chromium(url.strip(), account)
                output, later = run.communicate(timeout=60)
            finally:
                run.kill()
        collections = wire.collections(rig.url, account.did)

    results = {result["id"]: result for result in json.loads(output)["results"]}
    held = {each["id"]: each["held"] for each in results["oauth.grant.code-flow"]["expectations"]}
    assert held["state"] and held["exchanged"]
    for id in ("oauth.token.refresh", "oauth.resource.access", "permissions.transitional.generic"):
        assert results[id]["verdict"] == "pass", results[id]
    assert "one approval" in results["oauth.grant.code-misuse"]["reason"]
    assert "error" not in {result["verdict"] for result in results.values()}
    assert "/oauth/authorize?" not in later
    assert not [name for name in collections if ".atcontract.run" in name]
