"""Requests that carry atproto-proxy and must not be forwarded."""

from atcontract.client import endpoints
from atcontract.handwritten.kit.accounts import activate, deactivate
from atcontract.handwritten.kit.forgery import forgeries
from atcontract.handwritten.kit.plc import UNKNOWN_DID
from atcontract.handwritten.kit.sessions import NO_METHOD, NO_SERVICE, add_app_password, app_session
from atcontract.runner.dsl import Context, Needs, divergence, must, should

from . import auth_check
from ._service import KEPT, Route, proxied_service


@auth_check(
    "proxy.request.refused",
    rationale="A proxy without these limits sends strangers' requests anywhere, in its own name.",
    expectations=[
        must("no-session", "Nothing is forwarded without a valid session.", cites="XRPC-47"),
        must(
            "no-service",
            "Nothing is forwarded unless the DID document lists the service.",
            cites="XRPC-45",
        ),
        should("refusal", "A call for an unlisted service gets a 4xx.", cites="XRPC-45"),
        must("not-xrpc", "No path but /xrpc/ and one name is forwarded.", cites="XRPC-46"),
        must("not-nsid", "A method name that is no NSID is not forwarded.", cites="XRPC-46"),
    ],
    requires=Needs(accounts=["alice"], kind="login"),
)
async def refused(ctx: Context) -> None:
    """Only a user's XRPC call to a listed service is forwarded."""
    service, alice = await ctx.use(proxied_service), await ctx.account("alice")
    control = await service.control(alice.xrpc)
    forged = next(iter(forgeries(alice.access_token).values()))
    for how, caller in (("no token", ctx.xrpc), ("a forged token", ctx.xrpc.bearer(forged))):
        route = service.route()
        await service.query(caller, route)
        ctx.expect("no-session", route.fate, equals=KEPT, note=how)

    did, _, id = service.service.partition("#")
    unlisted = {
        "another service": f"{did}#unlisted",
        "a longer id": f"{did}#{id}x",
        "a second fragment": f"{did}#{id}#more",
        "no service": did,
        "no DID": f"#{id}",
        # did:example is reserved, so that resolving it takes the server nowhere.
        "an unsupported DID method": f"did:example:atcontract#{id}",
    }
    if ctx.private_directory:
        unlisted["an unknown DID"] = f"{UNKNOWN_DID}#{id}"
    for how, name in unlisted.items():
        route = service.route()
        reply = await service.query(alice.xrpc, route, headers={"atproto-proxy": name})
        if ctx.expect("no-service", route.fate, equals=KEPT, note=how):
            ctx.expect_refused("refusal", reply, control=control, note=how)

    # A plain bearer, as the account's safety rules allow only XRPC paths.
    user, nsid = ctx.xrpc.bearer(alice.access_token), service.route().nsid
    for id, path in (
        ("not-xrpc", f"/{nsid}"),
        ("not-xrpc", f"/xrpc/{nsid}/more"),
        ("not-nsid", f"/xrpc/{nsid.replace('.', '-')}"),
    ):
        route = Route(nsid, service.site.publish(service.site.url(path), {}))
        await user.fetch("GET", path, headers=service.header, audited=False)
        ctx.expect(id, route.fate, equals=KEPT, note=path)


@auth_check(
    "proxy.request.own-methods",
    authority="reference",
    rationale="Bluesky's app sets atproto-proxy on calls that only the PDS itself can answer.",
    expectations=[
        divergence(
            "answered",
            "The PDS answers getSession and getServiceAuth itself, whatever atproto-proxy says.",
            cites="reference:protected-methods",
        )
    ],
    requires=Needs(accounts=["alice"], kind="login"),
)
async def own_methods(ctx: Context) -> None:
    """The header does not send the PDS's own methods elsewhere."""
    service, alice = await ctx.use(proxied_service), await ctx.account("alice")
    calls = {
        endpoints.GET_SESSION: {},
        endpoints.GET_SERVICE_AUTH: {"aud": NO_SERVICE, "lxm": NO_METHOD},
    }
    for nsid, params in calls.items():
        route = service.route(nsid)
        reply = await service.query(alice.xrpc, route, params)
        if not (route.visits or reply.ok) and not (await alice.xrpc.query(nsid, params)).ok:
            ctx.unevaluated("answered", f"{nsid} is refused without the header too")
        elif ctx.expect("answered", route.fate, equals=KEPT, on=reply, note=nsid):
            ctx.expect_ok("answered", reply, note=nsid)


@auth_check(
    "proxy.chat.privilege",
    authority="reference",
    rationale="People give out unprivileged app passwords to keep their direct messages private.",
    expectations=[
        divergence(
            "withheld",
            "An unprivileged app password's chat call is not forwarded.",
            cites="reference:privileged-app-passwords",
        )
    ],
    requires=Needs(
        accounts=["alice"], kind="disposable", endpoints=[endpoints.CREATE_APP_PASSWORD]
    ),
)
async def chat(ctx: Context) -> None:
    """Chat is closed to an unprivileged app password."""
    service, alice = await ctx.use(proxied_service), await ctx.account("alice")
    route = service.route(endpoints.CHAT_METHOD, body=b'{"convos":[]}')
    (await service.query(alice.xrpc, route)).require()
    app = await app_session(ctx, alice, await add_app_password(ctx, alice))
    # Services match method names without regard to case, so a filter has to as well.
    for nsid in (endpoints.CHAT_METHOD, endpoints.CHAT_METHOD.lower()):
        route = service.route(nsid)
        await service.query(app.xrpc, route)
        ctx.expect("withheld", route.fate, equals=KEPT, note=nsid)


@auth_check(
    "proxy.account.inactive",
    mode="lifecycle",
    rationale="An account that has left, or was switched off, should no longer speak through it.",
    expectations=[
        must("refused", "Nothing is forwarded for a deactivated account.", cites="XRPC-48")
    ],
    requires=Needs(accounts=["alice"], kind="dedicated", endpoints=[endpoints.DEACTIVATE_ACCOUNT]),
)
async def inactive(ctx: Context) -> None:
    """Nothing is forwarded for a deactivated account."""
    service, alice = await ctx.use(proxied_service), await ctx.account("alice")
    await service.control(alice.xrpc)
    ctx.defer(lambda: activate(alice))
    (await deactivate(alice)).require()
    route = service.route()
    await service.query(alice.xrpc, route)
    ctx.expect("refused", route.fate, equals=KEPT, note="after deactivateAccount")
