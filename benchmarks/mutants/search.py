"""Finds the switches that change what checks report, trying many at once."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Outcome:
    """What a run saw. Expectations are spelled `check/expectation`."""

    held: frozenset
    broken: frozenset
    reached: frozenset
    seconds: float

    @property
    def hasty_limit(self):
        """Time enough for the same checks again, unless something hangs."""
        return 2 + 4 * self.seconds

    @property
    def patient_limit(self):
        """Time enough to wait out a hang, which some checks report."""
        return 15 + self.hasty_limit


class Search:
    """Runs the same checks on one server under different switches.

    `conflicts` lists the sets of switches that change an outcome only together, as two guards do
    that refuse the same request. The search keeps them apart, and adds those that it finds.
    """

    def __init__(self, server, checks, baseline, conflicts, *, findings_only=False):
        self._server, self._checks, self._baseline = server, checks, baseline
        self._conflicts = conflicts
        self._findings_only = findings_only

    def culprits(self, switches):
        """Yield each switch that changes the outcome alone, with the expectations that it breaks.

        A group that changes nothing is cleared in one run. Any other is halved.
        """
        for group in apart(switches, self._conflicts):
            yield from self._within(group)

    def _within(self, group):
        """Returns whether the group changed the outcome."""
        outcome = self._run(group)
        if not self._differs(outcome):
            # One switch can keep the run from getting to another.
            hidden = [each for each in group if each not in outcome.reached]
            if 0 < len(hidden) < len(group):
                yield from self._within(hidden)
            return False
        # The others played no part, unless these hid them.
        active = [each for each in group if each in outcome.reached] or group
        if len(active) == 1:
            if (broken := self._confirmed(active, outcome)) is not None:
                yield active[0], broken
        else:
            first, second = _halves(active)
            explained = [(yield from self._within(first)), (yield from self._within(second))]
            if not any(explained) and self._differs(self._run(active)):
                self._conflicts.append(self._fewest(active, []))
        if hidden := [each for each in group if each not in active]:
            yield from self._within(hidden)
        return True

    def _fewest(self, group, given):
        """Those of the group without which, with the given ones on too, nothing changes."""
        if len(group) == 1:
            return group
        first, second = _halves(group)
        for half in first, second:
            if self._differs(self._run(given + half)):
                return self._fewest(half, given)
        needed = self._fewest(first, given + second)
        return needed + self._fewest(second, given + needed)

    def _confirmed(self, switch, first):
        """What breaks twice with the switch and not without it, or None if it was chance."""
        if not first.broken and first.seconds >= self._baseline.hasty_limit:
            first = self._run(switch, patient=True)
        control = self._run([], patient=True)
        # This or an earlier mutant may have damaged the server's data.
        if damaged := self._differs(control):
            self._server.close()
            self._baseline = self._run([], patient=True)
        second = self._run(switch, patient=True)
        if damaged:
            self._server.close()
        if not self._differs(second):
            return None
        return sorted(first.broken & second.broken - self._baseline.broken)

    def _run(self, switches, *, patient=False):
        limit = self._baseline.patient_limit if patient else self._baseline.hasty_limit
        return self._server.run(self._checks, switches, limit=limit, hasty=not patient)

    def _differs(self, outcome):
        lost = not self._findings_only and self._baseline.held - outcome.held
        return bool(lost or outcome.broken - self._baseline.broken)


def apart(switches, conflicts):
    """Groups of the switches, none of which holds a whole conflict."""
    groups = []
    for switch in sorted(switches):
        rivals = [set(each) - {switch} for each in conflicts if switch in each]
        fitting = (it for it in groups if not any(each.issubset(it) for each in rivals))
        if group := next(fitting, None):
            group.append(switch)
        else:
            groups.append([switch])
    return groups


def _halves(group):
    return group[: len(group) // 2], group[len(group) // 2 :]
