"""Running one function over blocks of work, on threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from queue import SimpleQueue
from typing import Any, NamedTuple

from .arrays import whole
from .interrupts import held
from .progress import with_progress


class Outlook(NamedTuple):
    """What the work on one block may know of its job."""

    blocks_ahead: int
    is_abandoned: Callable[[], bool]


OUTLOOK = ContextVar("outlook", default=Outlook(0, lambda: False))  # noqa: B039


def thread_count(n_jobs: int | None) -> int:
    """Return the threads to use: all cores for None or -1, one fewer for -2, and so on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wanted = -1 if n_jobs is None else whole(n_jobs, "n_jobs", -1024, 1024)
    if not wanted:
        raise ValueError("n_jobs must not be 0: use 1 for one thread, or None for all cores")
    return wanted if wanted > 0 else max(cores + 1 + wanted, 1)


def _on_threads[Block, Value](
    work: Callable[[Block], Value], blocks: Iterable[Block], threads: int
) -> Iterator[Value]:
    # Only a few blocks are ever under way, which bounds both the memory and the wait after Ctrl-C.
    pool = ThreadPoolExecutor(threads)
    waiting: deque[SimpleQueue[Any]] = deque()
    try:
        for block in blocks:
            # The pool's locks do not survive an interrupt, but a plain queue does.
            waiting.append(SimpleQueue())
            with held():
                pool.submit(work, block).add_done_callback(waiting[-1].put)
            if len(waiting) > 2 * threads:
                yield waiting.popleft().get().result()
        while waiting:
            yield waiting.popleft().get().result()
    finally:
        with held():
            pool.shutdown(wait=not waiting, cancel_futures=True)
            del pool


def map_blocks[Block, Value](
    work: Callable[[Block], Value], blocks: Sequence[Block], threads: int, title: str = ""
) -> Iterator[Value]:
    """Yield ``work(block)`` for each block, in order."""
    context, outer, over = copy_context(), OUTLOOK.get(), False

    def informed(k: int) -> Value:
        ahead = len(blocks) * (1 + outer.blocks_ahead) - k - 1
        OUTLOOK.set(Outlook(ahead, lambda: over or outer.is_abandoned()))
        return work(blocks[k])

    def run(k: int) -> Value:
        return context.copy().run(informed, k)

    numbers = range(len(blocks))
    values = map(run, numbers) if min(threads, len(blocks)) <= 1 else _on_threads(run, numbers, threads)
    try:
        yield from with_progress(values, len(blocks), title)
    finally:
        over = True


def slices(size: int, step: int) -> list[slice]:
    """Cut ``range(size)`` into pieces of at most ``step``, and at least one."""
    step = max(step, 1)
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]
