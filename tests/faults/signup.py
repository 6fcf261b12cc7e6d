"""Signups that cannot succeed, and what an earlier signup or account leaves in their way."""

from tests.rig import error, fault
from tests.rig.backstage import fields

POSSIBLE, SIGNUP = "account.signup.possible", "server.createAccount"


@fault({POSSIBLE: "answered"}, on=SIGNUP)
async def crashes(call):
    if fields(call):
        return error(500, "InternalServerError")


@fault({POSSIBLE: "input-read"}, on=[SIGNUP, "server.createSession"])
async def body_not_parsed(call):
    if call.body:
        call.body = b"{}"


@fault({POSSIBLE: "names-free"}, on=SIGNUP)
async def every_email_taken(call):
    """The lookup of an address lacks its condition."""
    if email := fields(call).get("email"):
        return error(400, "InvalidRequest", f"Email already taken: {email}")


@fault(
    {POSSIBLE: "code-works"},
    on="server.createInviteCode",
    stack={"invites": True},
    options={"invite_code": None},
)
async def invite_not_stored(call):
    (await call.success()).json["code"] += "-unstored"


@fault({"account.signup.invites": "code-works"}, on=SIGNUP, stack={"invites": True})
async def only_older_codes_work(call):
    if fields(call).get("inviteCode") != call.stack.invite_code:
        return error(400, "InvalidInviteCode")


@fault({"migration.inbound.creation": "retry"}, on=SIGNUP)
async def failed_move_keeps_its_store(call):
    did = fields(call).get("did")
    if did and did in call.state:
        return error(400, "AlreadyExists", "Repo already exists")
    if (await call.forward()).status == 500:
        call.state[did] = True


@fault({"changes.deletion.others": "returns"}, on="server.deleteAccount")
async def deletion_keeps_the_store(call):
    await call.success()
    call.state[call.json["did"]] = True


@deletion_keeps_the_store.also(SIGNUP)
async def _(call):
    if fields(call).get("did") in call.state:
        return error(400, "AlreadyExists", "Repo already exists")
