"""What holds for every token response, the first and each renewal."""

from atcontract.runner.dsl import Context, Exchange, must

TOKEN_RESPONSE = [
    must("tokens", "A token response holds its tokens as strings.", cites="OAUTH-59"),
    must("token-type", "A token response has the token_type DPoP.", cites="OAUTH-76"),
    must("scope", "A token response has a scope that includes atproto.", cites="OAUTH-35"),
    must("expires-in", "A token's expires_in, if any, is a positive number.", cites="OAUTH-95"),
    must("no-store", "A token response has Cache-Control: no-store.", cites="OAUTH-51"),
]


def expect_token_response(ctx: Context, reply: Exchange, *tokens: str) -> None:
    for name in tokens:
        value = reply.get(name)
        held = isinstance(value, str) and bool(value)
        ctx.judge("tokens", held, expected=f"a string as {name}", actual="none", on=reply)
    named = (lambda value: value.lower() == "dpop", "DPoP")
    ctx.expect("token-type", reply.get("token_type"), satisfies=named, on=reply)
    listed = (lambda value: "atproto" in value.split(" "), "scopes that include atproto")
    ctx.expect("scope", reply.get("scope"), satisfies=listed, on=reply)
    if (lifetime := reply.get("expires_in")) is not None:
        ctx.expect("expires-in", lifetime, above=0, on=reply)
    caching = ", ".join(reply.headers.getall("Cache-Control", [])).lower()
    ctx.expect("no-store", caching, contains="no-store", on=reply)
