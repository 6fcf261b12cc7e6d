"""Credentials that work, in a form that other software cannot read."""

from atcontract.protocol.jwt import read_jwt, write_jwt
from tests.rig import fault


@fault(
    {"contract.com.atproto.server.listAppPasswords": "output"},
    on="server.listAppPasswords",
    mode="mutate",
)
async def app_password_date_in_sql_format(call):
    # The check makes no app password itself, and an empty list has no dates.
    await call.xrpc("server.createAppPassword", {"name": "dated"})
    for each in (await call.success()).json["passwords"]:
        each["createdAt"] = each["createdAt"][:19].replace("T", " ")


@fault({"auth.service-token.claims": ("times", "jti")}, on="server.getServiceAuth")
async def service_token_lacks_iat_and_jti(call):
    answer = (await call.success()).json
    token = read_jwt(answer["token"])
    claims = token.claims | {"iat": None, "jti": None}
    answer["token"] = write_jwt(token.header, claims, call.key(claims["iss"]).sign)
