"""Finds the switches that change a check's outcome, trying many at once."""


def culprits(server, checks, baseline, switches):
    """Yield each switch that changes the outcome by itself, with the expectations that it breaks.

    A group that changes nothing is cleared in one run. Any other is halved.
    """
    groups = [sorted(switches)]
    while groups:
        if not (group := groups.pop()):
            continue
        outcome = server.run(checks, group, usual_seconds=baseline.seconds)
        if not outcome.differs_from(baseline):
            # One switch can keep the run from getting to another.
            if outcome.reached.intersection(group):
                groups.append([each for each in group if each not in outcome.reached])
        elif len(group) > 1:
            groups += group[len(group) // 2 :], group[: len(group) // 2]
        elif (broken := _confirmed(server, checks, baseline, group, outcome)) is not None:
            yield group[0], broken


def _confirmed(server, checks, baseline, switch, first):
    """What breaks twice with the switch and not without it, or None if the change was chance."""
    control = server.run(checks, usual_seconds=baseline.seconds)
    # This or an earlier mutant may have damaged the server's data.
    if damaged := control.differs_from(baseline):
        server.stop()
        control = server.run(checks)
    second = server.run(checks, switch, usual_seconds=baseline.seconds)
    if damaged:
        server.stop()
    if not (second.differs_from(baseline) and second.differs_from(control)):
        return None
    return sorted(first.broken & second.broken - baseline.broken - control.broken)
