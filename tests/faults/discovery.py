"""Faults for tier 0."""

from tests.rig import Reply, error, fault, repair

RESOURCE = "/.well-known/oauth-protected-resource"
SERVER = "/.well-known/oauth-authorization-server"


def page(status):
    return Reply(status, body=b"<html>nginx</html>", headers={"Content-Type": "text/html"})


@fault(
    {"discovery.endpoints.federation": "sync.getLatestCommit"},
    on="sync.getLatestCommit",
    bug="FB-19",
)
async def latest_commit_not_implemented(call):
    return error(501, "MethodNotImplemented")


@fault({"discovery.endpoints.federation": "sync.getRepo"}, on="sync.getRepo")
async def export_falls_through_to_the_proxy(call):
    return error(400, "InvalidRequest", f"No service configured for {call.nsid}")


@fault(
    {"discovery.endpoints.federation": ["sync.listBlobs", "repo.getRecord"]},
    on=["sync.listBlobs", "repo.getRecord", "com.example.*"],
)
async def unserved_behind_a_blanket_refusal(call):
    return error(400, "InvalidRequest", "Bad request")


@fault({"discovery.endpoints.federation": "sync.subscribeRepos"}, on="sync.subscribeRepos")
async def no_firehose(call):
    return error(404, "NotFound")


@fault({"discovery.server.health": "answers"}, on="/xrpc/_health")
async def no_health(call):
    return error(404, "NotFound")


@fault({"xrpc.errors.unknown-method": "refused"}, on="com.example.*")
async def unknown_method_succeeds(call):
    return Reply(200, {})


@fault({"xrpc.errors.unknown-method": "json"}, on="com.example.*")
async def unknown_method_gets_a_page(call):
    return page(404)


@fault({"xrpc.errors.unknown-method": "envelope"}, on="com.example.*")
async def error_without_a_name(call):
    return Reply(404, {"message": "Not Found"})


@fault({"xrpc.errors.unknown-method": "name"}, on="com.example.*")
async def error_name_is_a_sentence(call):
    return error(404, "Not Found")


@repair({"xrpc.errors.unknown-method": "status"}, on="com.example.*")
async def unknown_method_is_501(call):
    return error(501, "MethodNotImplemented")


@fault({"xrpc.errors.challenge": "status"}, on="server.getSession")
async def missing_token_is_400(call):
    (await call.forward()).status = 400


@repair({"xrpc.errors.challenge": "header"}, on="server.getSession")
async def challenges(call):
    (await call.forward()).headers["WWW-Authenticate"] = "Bearer"


@fault({"oauth.metadata.resource": "served"}, on=RESOURCE, bug="FB-56")
async def well_known_not_routed(call):
    return page(404)


@fault({"oauth.metadata.resource": ["one-server", "bare-origin", "resource"]}, on=RESOURCE)
async def resource_metadata_is_loose(call):
    document = (await call.success()).json
    document["authorization_servers"].append(document["resource"] + "/")
    document["resource"] = "https://internal.example.com"


@fault({"oauth.metadata.server": "served"}, on=SERVER)
async def server_metadata_is_text(call):
    (await call.success()).headers["Content-Type"] = "text/plain"


WRONG_METADATA = {
    "issuer": "https://internal.example.com",
    "authorization_endpoint": "/oauth/authorize",
    "token_endpoint": None,
    "pushed_authorization_request_endpoint": "",
    "response_types_supported": "code",
    "grant_types_supported": ["authorization_code"],
    "code_challenge_methods_supported": ["plain"],
    "token_endpoint_auth_methods_supported": ["none"],
    "token_endpoint_auth_signing_alg_values_supported": ["none"],
    "scopes_supported": [],
    "dpop_signing_alg_values_supported": ["RS256"],
    "authorization_response_iss_parameter_supported": "true",
    "require_pushed_authorization_requests": False,
    "client_id_metadata_document_supported": 1,
    "require_request_uri_registration": False,
}


@fault({"oauth.metadata.server": [*WRONG_METADATA, "no-unsigned-assertions"]}, on=SERVER)
async def server_metadata_is_wrong_throughout(call):
    (await call.success()).json.update(WRONG_METADATA)
