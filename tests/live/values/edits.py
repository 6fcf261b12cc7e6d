"""What the faults about values and blobs share: looking into a write, and changing it."""

from atcontract.protocol.cid import Cid
from tests.rig import error, fault

WRITES = ["repo.createRecord", "repo.putRecord", "repo.applyWrites"]


def writes(call):
    """Each write of the request: a mapping with a collection and a key."""
    return call.json.get("writes", [call.json])


def records(call):
    found = (write.get("record", write.get("value")) for write in writes(call))
    return [record for record in found if record is not None]


def parts(value):
    """The value and all that is inside it."""
    yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts(item)


def blobs(value):
    return [part for part in parts(value) if isinstance(part, dict) and part.get("$type") == "blob"]


def rewrite(container, change):
    """Apply `change` to everything inside a list or a mapping."""
    for key in list(container) if isinstance(container, dict) else range(len(container)):
        container[key] = change(container[key])
        if isinstance(container[key], dict | list):
            rewrite(container[key], change)


def raw_cid(data):
    return str(Cid.for_raw(data))


def named(declared, name):
    declared.name = name
    return declared


def refusing(name, trips, unwanted, *, on=WRITES, declare=fault, **details):
    """A server that refuses a write with such a value anywhere in it."""

    async def handler(call):
        if any(map(unwanted, parts(call.json))):
            return error()
        return None

    return named(declare(trips, on=on, **details)(handler), name)


def mending(name, trips, change, *, on=WRITES, **details):
    """A server that changes the values of a write, so that it accepts or stores something else."""

    async def handler(call):
        rewrite(call.json, change)

    return named(fault(trips, on=on, **details)(handler), name)
