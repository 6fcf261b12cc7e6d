"""No secret of a run appears in any output, even if the server repeats them all."""

import base64
import html
import json
import os
import re
import subprocess
import sys
from urllib.parse import parse_qsl, urlsplit

from tests.rig import fault

FIELDS = re.compile(
    r"(?i).*(password|jwt|token|verifier|assertion)|codes?|invitecode|verificationcode"
)
# A run sends made-up values too, such as "x" or "example", which are words of any report.
SHORTEST = 11
PIECE = 16


def in_json(value, name=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from in_json(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from in_json(item, name)
    elif isinstance(value, str) and FIELDS.fullmatch(name):
        yield value


def secrets_of(message):
    """Found without the product's help, so that the two cannot share a blind spot."""
    headers, text = message.headers, message.body.decode(errors="replace")
    scheme, _, credential = headers.get("Authorization", "").partition(" ")
    yield from (credential, headers.get("DPoP", ""), headers.get("X-CSRF-Token", ""))
    if scheme == "Basic":
        yield base64.b64decode(credential).decode().partition(":")[2]
    cookies = headers.get("Cookie", "").split(";")
    cookies += [each.partition(";")[0] for each in headers.getall("Set-Cookie", ())]
    yield from (cookie.partition("=")[2] for cookie in cookies)
    yield from in_json(message.json)
    redirect = message.json.get("url") if isinstance(message.json, dict) else None
    queries = [urlsplit(str(url)).query for url in (headers.get("Location"), redirect)]
    if "urlencoded" in headers.get("Content-Type", ""):
        queries.append(text)
    yield from in_json([dict(parse_qsl(query)) for query in queries])


def telltale(seen):
    """A server that works, but breaks a rule with every answer and quotes secrets as it does."""

    @fault({})
    async def handler(call):
        if call.is_upgrade:
            return
        sent = [each for each in secrets_of(call) if len(each) >= SHORTEST]
        reply = await call.forward()
        found = sent + [each for each in secrets_of(reply) if len(each) >= SHORTEST]
        seen.update({each: call.path for each in found if each not in seen})
        # Those of other calls too, as a server's log would have them.
        echo = " ".join([*found, *list(seen)[-3:]])[:3000]
        reply.headers["X-Debug"] = json.dumps(echo)
        if not (call.nsid and isinstance(reply.json, dict)):
            return
        if reply.ok:
            reply.json = {"debug": echo, **reply.json, "version": f"{'.' * 55} {echo}"}
            reply.headers["Content-Type"] = "text/plain"
        elif "WWW-Authenticate" not in reply.headers:
            # The padding puts a secret across the point where a long name is cut.
            name = f"{'.' * 55} {echo}"
            reply.status, reply.json = 500, {"error": name, "message": json.dumps(echo)}

    return handler


def pieces(secret):
    """Half a secret is a leak too. Of a JWT, only the signature is secret."""
    if secret.startswith("eyJ") and "." in secret:
        secret = ".".join(secret.split(".")[2:])
    return {secret[:PIECE], secret[-PIECE:]} if len(secret) >= SHORTEST else set()


def run_against_telltale(rig, folder, *arguments, **options):
    """Returns the secrets on the wire, with where each was first seen, and every output."""
    seen = {}
    options = rig.options() | {"state_dir": folder / "state", "timeout": 5} | options
    environment = {f"ATCONTRACT_{name.upper()}": str(value) for name, value in options.items()}
    files = [folder / f"report.{kind}" for kind in ("json", "xml", "md", "html")]
    profile = folder / "profile.toml"
    command = [sys.executable, "-m", "atcontract", "check", rig.url, *arguments]
    command += [f"--write-profile={profile}", *(f"--report={each}" for each in files)]
    with rig.under(telltale(seen)):
        done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    outputs = {path.name: path.read_text() for path in (*files, profile)}
    return seen, outputs | {"stdout": done.stdout, "stderr": done.stderr}


def leaks(seen, outputs):
    for name, text in outputs.items():
        # A terminal wraps lines wherever it likes, and Markdown escapes punctuation.
        joined = re.sub(r"\n\s*|\\", "", html.unescape(text))
        words = "\n".join(set(joined.split()))
        for secret, path in seen.items():
            yield from (f"{name}: {each} of {path}" for each in pieces(secret) if each in words)


def test_a_whole_run_shows_no_secret(rig, tmp_path):
    seen, outputs = run_against_telltale(rig, tmp_path, "--mode=lifecycle", "--verbose")
    results = json.loads(outputs["report.json"])["results"]
    assert sum(result["verdict"] in ("fail", "warn") for result in results) > 50
    reached = {path.rpartition(".")[2] for path in seen.values()}
    assert {"createAppPassword", "createInviteCode", "resetPassword", "/oauth/token"} <= reached
    assert rig.stack.admin_password in seen
    assert not (found := "\n".join(leaks(seen, outputs))), found


def test_nor_does_one_with_a_supplied_account(rig, tmp_path):
    account = rig.new_account()
    only = ["--only=auth.session", "--only=contract.com.atproto.server.createSession"]
    supplied = {"identifier": account.handle, "password": account.password}
    seen, outputs = run_against_telltale(
        rig, tmp_path, "--mode=mutate", "--json", *only, **supplied
    )
    assert account.password in seen
    assert "[redacted]" in outputs["stdout"]
    assert list(leaks(seen, outputs)) == []
