"""A CAR file opened for tampering."""

from dataclasses import dataclass

from atcontract.protocol import cbor
from atcontract.protocol.car import read_car, write_car
from atcontract.protocol.cid import Cid
from atcontract.protocol.mst import verify_tree
from atcontract.protocol.mst_build import build_tree


@dataclass
class Archive:
    """Edit `roots` and `blocks` freely; `bytes(archive)` writes them as they are."""

    roots: list[Cid]
    blocks: dict[Cid, bytes]

    @classmethod
    def read(cls, data):
        car = read_car(data)
        return cls(car.roots, dict(car.blocks))

    def __bytes__(self):
        return write_car(self.roots, self.blocks)

    @property
    def commit(self):
        """A copy of the commit's fields."""
        return cbor.decode(self.blocks[self.roots[0]])

    @property
    def tree(self):
        """As much of the tree as is here: `.records` by path, and `.nodes`."""
        return verify_tree(self.blocks, self.commit["data"], partial=True)

    def add(self, value):
        """Add a block, from bytes or a value. Returns its CID."""
        block = value if isinstance(value, bytes) else cbor.encode(value)
        self.blocks[cid := Cid.for_cbor(block)] = block
        return cid

    def sign(self, key, *, without=(), high_s=False, **changes):
        """Replace the commit with one that has these changes. Returns the new root."""
        fields = self.commit | changes
        unsigned = {name: fields[name] for name in fields.keys() - {"sig", *without}}
        signature = changes.get("sig", key.sign(cbor.encode(unsigned), high_s=high_s))
        del self.blocks[self.roots[0]]
        self.roots[0] = self.add(unsigned | {"sig": signature})
        return self.roots[0]

    def rebuild(self, key, records):
        """Replace the tree with one that holds `records` (path to CID), and sign it."""
        for node in self.tree.nodes:
            del self.blocks[node]
        root, nodes = build_tree(records)
        self.blocks |= nodes
        return self.sign(key, data=root)
