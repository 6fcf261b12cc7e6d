"""Real servers, each started on first use and shared by the tests of one process."""

import os
from contextlib import ExitStack

import pytest

from tests.rig import others
from tests.rig.reference import Rig


@pytest.fixture(scope="session", autouse=True)
def _nothing_of_the_developers(tmp_path_factory):
    """No test may use a developer's credentials, or add to their record of accounts."""
    with pytest.MonkeyPatch.context() as patch:
        for name in set(os.environ) - {"ATCONTRACT_INTEROP"}:
            if name.startswith("ATCONTRACT_"):
                patch.delenv(name)
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def rig():
    """The reference, with a second PDS, behind the fault proxy."""
    with Rig() as running:
        yield running


@pytest.fixture(scope="session")
def rig_with(rig):
    """`rig_with(invites=True)`: a rig with other `LocalStack` arguments.

    Only the latest one is kept running, as each takes some 300 MB.
    """
    latest = {}

    def provide(**stack_options):
        if not stack_options:
            return rig
        if latest.get("options") != stack_options:
            latest.clear()
            held.close()
            latest.update(rig=held.enter_context(Rig(**stack_options)), options=stack_options)
        return latest["rig"]

    with ExitStack() as held:
        yield provide


@pytest.fixture(scope="session")
def old_reference():
    with others.old_reference() as running:
        yield running


@pytest.fixture(scope="session")
def arroba():
    with others.arroba() as running:
        yield running
