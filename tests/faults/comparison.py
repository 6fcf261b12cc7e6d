"""A way to differ from the reference for each tier 4 scenario that needs no new account."""

import json
from secrets import token_hex

from atcontract.protocol.jwt import from_base64url, segment
from tests.rig import Reply, error, fault


def differs(*scenarios, **details):
    return fault({f"reference.{name}": "alike" for name in scenarios}, **details)


@differs("error.invalid-request", "error.message", on="repo.getRecord")
async def terse_framework_errors(call):
    if "collection" not in call.query:
        return Reply(400, {"error": "BadRequest"})
    return None


@differs("http.preflight-cached")
async def preflight_never_cached(call):
    (await call.forward()).headers.popall("Access-Control-Max-Age", None)


@differs("http.reads-not-cached", on="repo.getRecord")
async def records_cached(call):
    (await call.success()).headers["Cache-Control"] = "public, max-age=300"


@differs("http.public-read-with-token", on="repo.listRecords")
async def checks_every_token(call):
    return error(401, "InvalidToken") if "Authorization" in call.headers else None


@differs("http.query-content-type", on="repo.getRecord")
async def parses_absent_body(call):
    return error(message="Unexpected end of input") if "Content-Type" in call.headers else None


@differs("http.accept-ignored", on="sync.getRecord")
async def negotiates_content(call):
    return error(406, "NotAcceptable") if "json" in call.headers.get("Accept", "") else None


@differs("http.json-charset", on="repo.putRecord")
async def compares_whole_type(call):
    return error(415, "WrongType") if ";" in call.headers.get("Content-Type", "") else None


@differs("list.newest-first", on="repo.listRecords")
async def oldest_first(call):
    call.query["reverse"] = "false" if call.query.get("reverse") == "true" else "true"


@differs("list.key-as-cursor", on="repo.listRecords")
async def cursors_of_its_own(call):
    if cursor := call.query.get("cursor"):
        if not cursor.startswith("after:"):
            return error(message="Malformed cursor")
        call.query["cursor"] = cursor.removeprefix("after:")
    page = (await call.success()).json
    if "cursor" in page:
        page["cursor"] = f"after:{page['cursor']}"
    return None


@differs("list.empty-cursor", on="sync.listBlobs")
async def nothing_is_before_empty(call):
    return Reply(200, {"cids": []}) if call.query.get("cursor") == "" else None


@differs("list.unknown-repo", on="repo.listRecords")
async def strangers_are_empty(call):
    return None if (await call.forward()).ok else Reply(200, {"records": []})


@differs("list-repos.active", on="sync.listRepos")
async def lists_no_status(call):
    for repo in (await call.success()).json["repos"]:
        del repo["active"]


@differs("repo-status.rev", on="sync.getRepoStatus")
async def status_without_rev(call):
    (await call.success()).json.pop("rev", None)


@differs("server.handle-domains", on="server.describeServer")
async def bare_domains(call):
    (await call.success()).json["availableUserDomains"] = ["test"]


@differs("handle.unresolved-message", on="identity.resolveHandle")
async def rewords_unresolved(call):
    return None if (await call.forward()).ok else error(400, "HandleNotFound", "No such handle")


@differs("blob.not-sniffed", on="sync.getBlob")
async def lets_browsers_sniff(call):
    del (await call.success()).headers["X-Content-Type-Options"]


@differs("blob.type-detected", "blob.type-parameters", on="repo.uploadBlob")
async def keeps_declared_type(call):
    blob = (await call.success()).json["blob"]
    blob["mimeType"] = call.headers["Content-Type"]


@differs("write.unchanged-put", "write.absent-delete", on=["repo.putRecord", "repo.deleteRecord"])
async def always_commits(call):
    if "commit" not in (await call.success()).json:
        await call.xrpc("repo.applyWrites", {"repo": call.json["repo"], "writes": []})


@differs("write.validation-status", on="repo.putRecord")
async def put_without_status(call):
    del (await call.success()).json["validationStatus"]


@differs("write.empty-batch", on="repo.applyWrites")
async def demands_a_write(call):
    return error(message="No writes") if call.json and call.json["writes"] == [] else None


@differs("write.type-filled-in", on="repo.putRecord")
async def demands_a_type(call):
    return None if "$type" in call.json["record"] else error(name="InvalidRecord")


@differs("write.repeated-like", on="repo.createRecord")
async def keeps_every_like(call):
    # The reference looks for an earlier like only when it validates.
    if call.json:
        call.json["validate"] = False


@differs("firehose.op-order", on="sync.subscribeRepos")
async def ops_from_tree_diff(call):
    async for frame in call.frames():
        frame.payload.get("ops", []).sort(key=lambda op: op["path"])
        yield frame


@differs("session.active", "session.email", on="server.getSession")
async def bare_session(call):
    reply = await call.success()
    reply.json = {name: reply.json[name] for name in ("did", "handle")}


def _with_claims(token, edit):
    header, claims, signature = token.split(".")
    return f"{header}.{segment(edit(json.loads(from_base64url(claims))))}.{signature}"


async def _issue_edited_tokens(call, edit):
    """The server's own token is put back whenever the edited one is used."""
    if original := call.state.get(call.headers.get("Authorization")):
        call.headers["Authorization"] = f"Bearer {original}"
    if call.nsid == "com.atproto.server.createSession":
        session = (await call.success()).json
        edited = _with_claims(session["accessJwt"], edit)
        call.state[f"Bearer {edited}"], session["accessJwt"] = session["accessJwt"], edited


@differs("session.claims")
async def tokens_without_scope(call):
    await _issue_edited_tokens(call, lambda claims: {"sub": claims["sub"], "exp": claims["exp"]})


@differs("app-password.scope")
async def one_scope_for_all(call):
    await _issue_edited_tokens(call, lambda claims: {**claims, "scope": "com.atproto.access"})


@differs("session.independent", "session.access-outlives-refresh")
async def only_newest_token_works(call):
    # Two access tokens of one second are the same text, so each gets a mark of its own.
    token, _, mark = call.headers.get("Authorization", "").partition("~")
    if mark:
        call.headers["Authorization"] = token
    if call.nsid == "com.atproto.server.getSession":
        if mark != call.state.get((await call.success()).json["did"], ""):
            return error(401, "InvalidToken")
    elif call.path.endswith((".createSession", ".refreshSession")):
        session = (await call.success()).json
        call.state[session["did"]] = token_hex(4)
        session["accessJwt"] += f"~{call.state[session['did']]}"
    return None


@differs("session.refresh-grace", on="server.refreshSession")
async def single_use_refresh(call):
    token = call.headers.get("Authorization")
    if token and token in call.state:
        return error(400, "ExpiredToken")
    call.state[token] = "used"
    return None


@differs("session.wrong-password", on="server.createSession")
async def wrong_password_is_bad_request(call):
    return error(message="Wrong password") if (await call.forward()).status == 401 else None


@differs("session.email-any-case", on="server.createSession")
async def compares_email_exactly(call):
    if call.json and call.json["identifier"].isupper():
        return error(401, "AuthenticationRequired")
    return None


@differs("app-password.form", on="server.createAppPassword")
async def passwords_without_hyphens(call):
    created = (await call.success()).json
    created["password"] = created["password"].replace("-", "_")


@passwords_without_hyphens.also("server.createSession")
async def _(call):
    call.json["password"] = call.json["password"].replace("_", "-")


@differs("app-password.privilege-listed", on="server.createAppPassword")
async def privileged_by_default(call):
    if call.json:
        call.json.setdefault("privileged", True)


@differs("app-password.revoke-twice", on="server.revokeAppPassword")
async def revokes_once(call):
    if call.json and call.state.setdefault(call.json["name"], call) is not call:
        return error(404, "AppPasswordNotFound")
    return None


@differs("preferences.birth-date", on="/xrpc/app.bsky.actor.*", stack={"appview": True})
async def any_session_sees_all(call):
    call.headers["Authorization"] = call.state.setdefault("owner", call.headers["Authorization"])


@differs("service-token.half-hour", on="server.getServiceAuth")
async def one_minute_at_most(call):
    return error(400, "BadExpiration") if "exp" in call.query else None


@differs("service-token.unbound-is-brief", on="server.getServiceAuth")
async def any_token_may_last(call):
    call.query.setdefault("lxm", "com.example.anything")


@differs("identity.recommended-credentials", on="identity.getRecommendedDidCredentials")
async def recommends_no_handle(call):
    del (await call.success()).json["alsoKnownAs"]
