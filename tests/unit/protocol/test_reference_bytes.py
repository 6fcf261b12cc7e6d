"""Our rules against bytes that we did not make."""

import aiohttp

from atcontract.protocol.car import read_car
from atcontract.protocol.commit import read_commit
from atcontract.protocol.frames import decode_frame
from atcontract.protocol.keys import PublicKey
from atcontract.protocol.mst_build import Op, build_tree, invert_ops
from atcontract.protocol.repo import verify_repo


async def test_the_reference_export_verifies_and_its_history_inverts(rig):
    did, sync = rig.stack.account.did, f"{rig.stack.direct_url}/xrpc/com.atproto.sync"
    async with aiohttp.ClientSession(raise_for_status=True) as session:
        document = await (await session.get(f"{rig.stack.plc_url}/{did}")).json()
        export = await (await session.get(f"{sync}.getRepo", params={"did": did})).read()
        method = document["verificationMethod"][0]
        key = PublicKey.from_verification_method(method["type"], method["publicKeyMultibase"])
        repo = verify_repo(export, key=key, did=did)
        assert build_tree(repo.tree.records)[0] == repo.commit.data

        previous, _ = build_tree({})
        async with session.ws_connect(f"{sync}.subscribeRepos?cursor=0") as stream:
            while previous != repo.commit.data:
                frame = decode_frame(await stream.receive_bytes(timeout=30))
                if frame.type != "#commit" or frame.payload["repo"] != did:
                    continue
                car = read_car(frame.payload["blocks"])
                commit = read_commit(car, did=did)
                commit.verify_signature(key)
                ops = [Op(op["path"], op["cid"], op.get("prev")) for op in frame.payload["ops"]]
                assert invert_ops(car.blocks, commit.data, ops) == previous
                previous = commit.data
