"""The signals that stop a command."""

import signal


def stop_as_on_ctrl_c() -> None:
    """Treat SIGTERM, with which CI ends a job, as Ctrl-C."""
    # A shell's background job starts with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
