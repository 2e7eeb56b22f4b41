"""What is being waited for, shown on a terminal or in a notebook once it takes a while."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

PATIENCE, REFRESH = 1.0, 0.2  # seconds


@dataclass(eq=False)
class Wait:
    title: str
    total: int | None
    done: int = 0
    since: float = field(default_factory=time.monotonic)


class _Display:
    """One line for the innermost long wait. A thread draws it, since the waiting one may be in a long call."""

    def __init__(self) -> None:
        self.waits: list[Wait] = []
        self.lock = threading.Lock()
        self.thread: threading.Thread | None = None
        self.bar: Any = None

    def add(self, wait: Wait) -> None:
        with self.lock:
            self.waits.append(wait)
            if self.thread is None or not self.thread.is_alive():
                self.thread = threading.Thread(target=self._watch, daemon=True)
                self.thread.start()

    def remove(self, wait: Wait) -> None:
        with self.lock:
            self.waits = [other for other in self.waits if other is not wait]
            if not self.waits and self.bar is not None:
                bar, self.bar = self.bar, None
                bar.stop()

    def _watch(self) -> None:
        while True:
            time.sleep(REFRESH)
            with self.lock:
                if not self.waits:
                    self.thread = None
                    return
                now = time.monotonic()
                if now - self.waits[0].since > PATIENCE:
                    lasting = [wait for wait in self.waits if now - wait.since > PATIENCE] or self.waits
                    self._draw(lasting[-1], now)

    def _draw(self, wait: Wait, now: float) -> None:
        if self.bar is None:
            from rich.console import Console
            from rich.progress import Progress

            columns = Progress.get_default_columns()[:3]
            quiet: dict[str, Any] = {
                "redirect_stdout": False,
                "redirect_stderr": False,
                "auto_refresh": False,
            }
            self.bar = Progress(*columns, console=Console(stderr=True), transient=True, **quiet)
            self.bar.start()
            self.bar.console.show_cursor(True)  # a signal may end the process before the bar does
        for task in self.bar.task_ids:
            self.bar.remove_task(task)
        self.bar.add_task(f"{wait.title} ({now - wait.since:.0f} s)", total=wait.total, completed=wait.done)


_DISPLAY = _Display()


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def waiting(title: str, total: int | None = None) -> Iterator[Wait]:
    """Name the work of a block or, as a decorator, of a function. With a total, count it in ``done``."""
    wait, shown = Wait(title, total), bool(title) and _is_watched()
    try:
        if shown:
            _DISPLAY.add(wait)
        yield wait
    finally:
        if shown:
            _DISPLAY.remove(wait)


def with_progress[Value](values: Iterable[Value], total: int, title: str) -> Iterator[Value]:
    """Pass values through, and count them."""
    with waiting(title, total if total > 1 else None) as wait:
        for value in values:
            yield value
            wait.done += 1
