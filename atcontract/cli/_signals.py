"""The signals that stop a command."""

import signal


def stop_as_on_ctrl_c() -> None:
    """Treat SIGTERM, with which CI ends a job, and the closing of the terminal as Ctrl-C."""
    # A shell's background job starts with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, _interrupt_once)
    # Windows has no SIGHUP, and under nohup it is ignored on purpose.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _interrupt_once)


def _interrupt_once(*_: object) -> None:
    """A closing terminal signals twice, and a second interrupt would cut the clean-up short."""
    for name in {"SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], signal.SIG_IGN)
    signal.raise_signal(signal.SIGINT)
