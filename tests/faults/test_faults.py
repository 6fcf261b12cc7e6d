"""Every check is seen to fail: each fault in tests/faults trips the expectations that it names."""

from collections import Counter

import pytest

from atcontract.suite import assemble
from atcontract.target.modes import MODES
from tests.rig.faults import declared_faults

CHECKS = {check.id: check for check in assemble().checks}
# Faults that need the same stack stand together, as only one extra stack runs at a time.
FAULTS = sorted(declared_faults(), key=lambda fault: str(fault.stack) if fault.stack else "")


def mode_of(fault):
    modes = [CHECKS[id].mode for id in fault.trips if id in CHECKS]
    return max([fault.mode or "readonly", *modes], key=MODES.index)


def conditions(fault):
    return fault.stack, fault.options, mode_of(fault)


def run(rig, fault, check_ids, *, misbehave):
    options = fault.options(rig) if callable(fault.options) else fault.options
    only = sorted(CHECKS.keys() & check_ids)
    return rig.run(fault if misbehave else None, only=only, mode=mode_of(fault), **options)


@pytest.fixture(scope="module")
def baseline(request):
    """The report without a fault. The selected faults that run alike share one."""
    cases = (getattr(item, "callspec", None) for item in request.session.items)
    selected = [case.params["declared"] for case in cases if case and "declared" in case.params]
    reports = {}

    def report_for(rig, fault):
        if fault not in reports:
            alike = [other for other in selected if conditions(other) == conditions(fault)]
            ids = {id for other in alike for id in other.trips}
            reports.update(dict.fromkeys(alike, run(rig, fault, ids, misbehave=False)))
        return reports[fault]

    return report_for


def surprises(report, fault, held):
    """A line for each named expectation whose outcome is not `held`."""
    for check_id, expectation_ids in fault.trips.items():
        result = report[check_id]
        for outcome in (result[id] for id in expectation_ids):
            if outcome.held is not held or result.verdict == "error":
                state = {True: "held", False: "broke", None: "was not evaluated"}[outcome.held]
                seen = [f"expected {each.expected}, got {each.actual}" for each in outcome.findings]
                details = filter(None, [outcome.reason, result.reason, *seen, *report.problems])
                yield f"{check_id} {outcome.id} {state} ({'; '.join([result.verdict, *details])})"


@pytest.mark.parametrize("declared", FAULTS, ids=lambda fault: fault.name)
def test_noticed(declared, rig_with, baseline):
    assert declared.trips and all(declared.trips.values()), "it names no expectation"
    for id, expectations in declared.trips.items():
        if id not in CHECKS:
            pytest.fail(f"there is no check {id}", pytrace=False)
        if unknown := set(expectations) - CHECKS[id].expectation_ids:
            pytest.fail(f"{id} has no expectation {', '.join(unknown)}", pytrace=False)
    rig = rig_with(**declared.stack)
    changed = run(rig, declared, declared.trips, misbehave=True)
    lines = [f"with it, {line}" for line in surprises(changed, declared, declared.repairs)]
    plain = baseline(rig, declared)
    lines += [f"without it, {line}" for line in surprises(plain, declared, not declared.repairs)]
    if lines:
        pytest.fail("\n".join(lines), pytrace=False)


# No fault of the proxy's can put the rig on the internet. See tests/live/runner/test_target.py.
HAND_WRITTEN = [id for id, check in CHECKS.items() if not check.endpoint]
HAND_WRITTEN.remove("deployment.tls.https")
# Nor does it speak TLS. See tests/live/deployment.
HAND_WRITTEN.remove("deployment.tls.renewal")


@pytest.mark.parametrize("check_id", HAND_WRITTEN)
def test_has_one(check_id):
    if not any(check_id in fault.trips for fault in FAULTS):
        pytest.fail(f"tests/faults has no fault or repair for {check_id}", pytrace=False)


def test_names_are_distinct():
    assert not [name for name, times in Counter(f.name for f in FAULTS).items() if times > 1]
