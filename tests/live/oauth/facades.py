"""Other servers' sign-in pages, put in front of the reference's real authorization server."""

from html import escape

from yarl import URL

from tests.rig import Reply, fault

API = "/@atproto/oauth-provider/~api"


def cookie(call, name):
    pairs = (each.strip().partition("=") for each in call.headers.get("Cookie", "").split(";"))
    return next((value for key, _, value in pairs if key == name), "")


async def api(call, request_uri, action, fields):
    call.method, call.path, call.json = "POST", f"{API}/{action}", fields
    call.query.clear()
    call.headers.update(
        {
            "Content-Type": "application/json",
            "Referer": str(URL(f"{call.stack.url}/oauth/authorize") % {"request_uri": request_uri}),
            "Sec-Fetch-Mode": "same-origin",
            "X-CSRF-Token": cookie(call, "csrf-token"),
        }
    )
    return await call.forward()


async def sign_in(call, request_uri, username, password):
    login = {"username": username, "password": password, "locale": "en", "remember": True}
    reply = await api(call, request_uri, "sign-in", login)
    if reply.ok:
        reply.headers.add("Set-Cookie", f"who={reply.json['account']['did']}")
    return reply


async def decide(call, request_uri, approved):
    """The client's callback."""
    action = ("consent", {"did": cookie(call, "who")}) if approved else ("reject", {})
    query = dict(URL((await api(call, request_uri, *action)).json["url"]).query)
    del query["redirect_mode"]
    return str(URL(query.pop("redirect_uri")) % query)


def page(reply, request_uri, action, controls):
    hidden = f'<input type="hidden" name="pending" value="{escape(request_uri)}">'
    search = '<form action="/search"><input name="q"><button>Search</button></form>'
    reply.status, reply.headers["Content-Type"] = 200, "text/html"
    reply.body = f'{search}<form method="POST" action="{action}">{hidden}{controls}</form>'


LOGIN = '<input name="identifier"><input type="password" name="secret"><input type="submit">'
CONSENT = (
    '<button name="answer" value="no">Don\'t allow</button>'
    '<button name="answer" value="yes"><b>Allow</b></button>'
)


def html_forms(action="/login"):
    @fault({}, on="/oauth/authorize")
    async def forms(call):
        reply = await call.success()
        step = ("/consent", CONSENT) if cookie(call, "who") else (action, LOGIN)
        page(reply, call.query.get("request_uri", ""), *step)

    @forms.also("/login")
    async def _(call):
        form = dict(call.form)
        reply = await sign_in(call, form["pending"], form["identifier"], form["secret"])
        page(reply, form["pending"], *(("/consent", CONSENT) if reply.ok else (action, LOGIN)))

    @forms.also("/consent")
    async def _(call):
        callback = await decide(call, call.form["pending"], call.form["answer"] == "yes")
        return Reply(302, headers={"Location": callback})

    return forms


@fault({}, on="/oauth/authorize")
async def tranquil(call):
    if call.method == "POST":
        given = dict(call.json)
        reply = await sign_in(call, given["request_uri"], given["username"], given["password"])
        if reply.ok:
            reply.json = {"redirect_uri": "/app/oauth/consent?request_uri=pending"}
        return
    reply = await call.success()
    name = "accounts" if cookie(call, "who") else "login"
    reply.status, reply.body = 303, b""
    reply.headers["Location"] = str(URL(f"/app/oauth/{name}") % dict(call.query))


@tranquil.also("/app/*")
async def _(call):
    return Reply(200, body=b'<div id="app"></div>')


@tranquil.also("/oauth/authorize/select")
async def _(call):
    assert call.json["did"] == cookie(call, "who")
    return Reply(200, {"redirect_uri": "/app/oauth/consent?request_uri=pending"})


@tranquil.also(["/oauth/authorize/consent", "/oauth/authorize/deny"])
async def _(call):
    if call.method == "GET":
        return Reply(200, {"scopes": [{"scope": "atproto"}]})
    given = dict(call.json)
    approved = given.get("approved_scopes") == ["atproto"] and "remember" in given
    return Reply(200, {"redirect_uri": await decide(call, given["request_uri"], approved)})
