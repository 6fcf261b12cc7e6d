"""Each of sixty bugs seen in real servers is re-enacted by a fault, or has a reason not to be."""

from tests.rig.faults import declared_faults

FIELD_BUGS = {f"FB-{number:02}" for number in range(1, 61)}
BEYOND_THE_PROXY = {
    "FB-57": "A handle without a certificate fails in TLS, which the proxy does not speak. "
    "See test_no_wildcard_certificate in tests/auth/test_deployed_identity.py.",
}


def test_each_is_reenacted():
    reenacted = {bug for fault in declared_faults() for bug in fault.bugs}
    assert reenacted == FIELD_BUGS - BEYOND_THE_PROXY.keys()
