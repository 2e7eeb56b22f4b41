"""Dask, for arrays that bring it with them. Nothing is imported until one does."""

import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from .damage import reading_store
from .progress import with_progress

POLL, WORKER_PATIENCE = 0.5, 15.0  # seconds


def is_dask(array: Any) -> bool:
    return hasattr(array, "__dask_graph__") and hasattr(array, "to_delayed")


def computed(tasks: Sequence[Any], wave: int, title: str) -> Iterator[Any]:
    """Yield the values of lazy tasks in order, computing ``wave`` at a time on the user's scheduler."""
    values = (value for k in range(0, len(tasks), wave) for value in _values(tasks[k : k + wave]))
    return with_progress(values, len(tasks), title)


def _values(tasks: Sequence[Any]) -> Iterator[Any]:
    import dask

    client = getattr(dask.base.get_scheduler(), "__self__", None)
    with reading_store():
        yield from _on_cluster(client, tasks) if hasattr(client, "nthreads") else dask.compute(*tasks)


def _on_cluster(client: Any, tasks: Sequence[Any]) -> Iterator[Any]:
    from distributed import KilledWorker, wait
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    address, futures = getattr(client.scheduler, "address", "its address"), []
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # a prior goes with each wave, once
            futures, staffed = client.compute(list(tasks)), time.monotonic()
        for future in futures:
            while not future.done():
                with suppress(TimeoutError):
                    wait(future, POLL)
                    break
                if client.status != "running":
                    raise CommClosedError
                if client.nthreads() or _expects_workers(client.cluster):
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > WORKER_PATIENCE:
                    raise ConnectionError(
                        f"the Dask scheduler at {address} has had no workers for {WORKER_PATIENCE:g} s: "
                        f"start one with dask worker {address}"
                    )
            yield future.result()
    except KilledWorker:
        raise ConnectionError(
            "every Dask worker that took one of the tasks died: give them more memory, or use smaller chunks"
        ) from None
    except (CancelledError, ClosedClientError, OSError, RuntimeError) as error:
        if not isinstance(error, CancelledError | CommClosedError) and client.status == "running":
            raise
        raise ConnectionError(
            f"the Dask scheduler at {address} was lost, or cancelled the work: start it again, and repeat the run"
        ) from None
    finally:
        for future in futures:
            future.release()


def _expects_workers(cluster: Any) -> bool:
    """Say whether workers are in a queue, or will be started once there is work."""
    return bool(getattr(cluster, "plan", None) or getattr(cluster, "_adaptive", None))


def shared(value: Any) -> Any:
    """Wrap a value so that a graph holds it once, however many tasks use it."""
    import dask

    return dask.delayed(value, traverse=False, pure=False)
