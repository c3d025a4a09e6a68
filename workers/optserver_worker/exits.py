"""How a solver's process ended, in words."""

import signal

SHELL_SIGNAL_BASE = 128


def find_fatal_signal(status: int | None) -> signal.Signals | None:
    number = -status if status and status < 0 else (status or 0) - SHELL_SIGNAL_BASE
    return signal.Signals(number) if 0 < number <= signal.SIGTERM else None


def describe_exit(status: int | None) -> str:
    if fatal := find_fatal_signal(status):
        return f"killed by {fatal.name}" if (status or 0) < 0 else f"exit status {status} ({fatal.name})"
    return f"exit status {status}"
