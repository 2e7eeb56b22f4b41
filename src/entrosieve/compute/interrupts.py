"""Ctrl-C and SIGTERM: putting them off where they would do harm, and cleaning up after them."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Abandoned(BaseException):
    """Unwinds work that nobody is waiting for."""


@contextmanager
def _handled(numbers: list[int], at_once: bool) -> Iterator[list[int]]:
    """Note these signals while the block runs, and then send the first again to its own handler."""
    arrived: list[int] = []

    def note(number: int, frame: Any) -> None:
        arrived.append(number)
        if at_once and len(arrived) == 1:
            raise Abandoned

    # Only the main thread runs handlers, and only it may set them.
    numbers = numbers if threading.current_thread() is threading.main_thread() else []
    handlers = {number: signal.getsignal(number) for number in numbers}
    try:
        for number in numbers:
            signal.signal(number, note)
        yield arrived
    finally:
        # Ctrl-C's handler raises, so it is the last to come back.
        for number in reversed(numbers):
            signal.signal(number, handlers[number])
        if arrived:
            signal.raise_signal(arrived[0])


def held() -> Any:
    """Return a context that signals wait for. It yields the list of those that are waiting."""
    heard = [n for n in (signal.SIGINT, *ENDINGS) if signal.getsignal(n) not in (signal.SIG_IGN, None)]
    return _handled(heard, at_once=False)


def unwinding() -> Any:
    """Return a context whose ``finally`` clauses run before a signal ends the process."""
    return _handled([n for n in ENDINGS if signal.getsignal(n) == signal.SIG_DFL], at_once=True)
