"""Real servers for tests, and a proxy that makes the reference misbehave."""

from tests.rig.archive import Archive
from tests.rig.call import Call
from tests.rig.faults import fault, repair
from tests.rig.messages import Reply, error

__all__ = ["Archive", "Call", "Reply", "error", "fault", "repair"]
