import aiohttp
import pytest

from atcontract.protocol.frames import decode_frame
from atcontract.protocol.repo import verify_repo


@pytest.fixture(params=["old_reference", "arroba"])
def server(request):
    return request.getfixturevalue(request.param)


async def test_it_logs_in_exports_and_streams(server):
    account = server.account
    async with aiohttp.ClientSession(f"{server.url}/xrpc/", raise_for_status=True) as http:
        login = {"identifier": account.handle, "password": account.password}
        session = await http.post("com.atproto.server.createSession", json=login)
        assert (await session.json())["did"] == account.did
        described = await http.get("com.atproto.repo.describeRepo", params={"repo": account.did})
        assert (await described.json())["didDoc"]["id"] == account.did
        export = await http.get("com.atproto.sync.getRepo", params={"did": account.did})
        assert len(verify_repo(await export.read(), did=account.did).tree.records) > 100
        async with http.ws_connect("com.atproto.sync.subscribeRepos?cursor=0") as stream:
            assert not decode_frame(await stream.receive_bytes()).is_error
