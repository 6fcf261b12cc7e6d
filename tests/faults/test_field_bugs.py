"""Each bug in faults/field_bugs.tsv is re-enacted by a fault, or has a reason not to be.

The table restates public reports and fixes, which it credits. Its right behaviour is
model-labelled, and the bugs were not reproduced on the servers that shipped them.
"""

from pathlib import Path

from tests.rig.faults import declared_faults

TABLE = Path(__file__).parent / "field_bugs.tsv"
FIELD_BUGS = {row.partition("\t")[0] for row in TABLE.read_text().splitlines()[1:]}
BEYOND_THE_PROXY = {
    "FB-57": "A handle without a certificate fails in TLS, which the proxy does not speak. "
    "See test_no_wildcard_certificate in tests/live/auth/test_deployed_identity.py.",
}


def test_each_is_reenacted():
    reenacted = {bug for fault in declared_faults() for bug in fault.bugs}
    assert reenacted == FIELD_BUGS - BEYOND_THE_PROXY.keys()
