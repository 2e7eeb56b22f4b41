"""Running one function over blocks of work, on threads, with a progress bar."""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from .arrays import whole

Block = TypeVar("Block")
Value = TypeVar("Value")
PATIENCE = 1.0  # seconds before a progress bar appears


def thread_count(n_jobs: int | None) -> int:
    """Return the threads to use: all cores for None or -1, one fewer for -2, and so on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wanted = -1 if n_jobs is None else whole(n_jobs, "n_jobs", -1024, 1024)
    if not wanted:
        raise ValueError("n_jobs must not be 0: use 1 for one thread, or None for all cores")
    return wanted if wanted > 0 else max(cores + 1 + wanted, 1)


def _on_threads(work: Callable[[Block], Value], blocks: Iterable[Block], threads: int) -> Iterator[Value]:
    # Only a few blocks are ever under way, which bounds both the memory and the wait after Ctrl-C.
    pool = ThreadPoolExecutor(threads)
    waiting: deque[Future[Value]] = deque()
    try:
        for block in blocks:
            waiting.append(pool.submit(work, block))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def with_progress(values: Iterable[Value], total: int, title: str) -> Iterator[Value]:
    """Pass values through, and show a bar on a terminal or in a notebook once they take a while."""
    start, rest = time.monotonic(), iter(values)
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    for done, value in enumerate(rest, 1):
        yield value
        if title and watched and done < total and time.monotonic() - start > PATIENCE:
            from rich.console import Console
            from rich.progress import track

            yield from track(
                rest, title, total=total, completed=done, console=Console(stderr=True), transient=True
            )


def map_blocks(
    work: Callable[[Block], Value], blocks: Sequence[Block], threads: int, title: str = ""
) -> Iterator[Value]:
    """Yield ``work(block)`` for each block, in order."""
    values = map(work, blocks) if min(threads, len(blocks)) <= 1 else _on_threads(work, blocks, threads)
    return with_progress(values, len(blocks), title)


def slices(size: int, step: int) -> list[slice]:
    """Cut ``range(size)`` into pieces of at most ``step``."""
    return [slice(start, min(start + step, size)) for start in range(0, size, max(step, 1))]
