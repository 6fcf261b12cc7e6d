"""Small checks for testing the runner."""

from atcontract.runner.dsl import Check, Needs, must, should
from tests.rig import fault


def declared(body, id="test.check", mode="readonly", **needs):
    expectations = [must("a", "A.", cites="XRPC-01"), should("b", "B.", cites="XRPC-06")]
    return Check(id, "A test.", 0, mode, "spec", "To test.", expectations, body, Needs(**needs))


def mutating(body, id="test.check", **needs):
    return declared(body, id, "mutate", **{"accounts": ["alice"]} | needs)


async def writes(ctx):
    alice = await ctx.account("alice")
    written = await alice.write(collection=ctx.collection())
    ctx.expect("a", written.uri, contains=alice.did)


def supplied(account, **more):
    """Options for a run that has this account and no way to make another."""
    options = {"identifier": account.handle, "password": account.password, "mode": "mutate"}
    return options | {"admin_password": None, "mailbox": None} | more


def recorder():
    @fault({})
    async def records(call):
        records.calls.append((call.method, call.nsid, call.json))

    records.calls = []
    return records
