"""Printing a report, and writing its folder."""

import logging
import shlex
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import is_dataclass
from functools import wraps
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .options import Output

if TYPE_CHECKING:
    from ..files.output import OutputFolder
    from ..reports.report import Report

ARGUMENTS: ContextVar[list[str]] = ContextVar("arguments")
FOLDER: ContextVar["OutputFolder | None"] = ContextVar("folder", default=None)


def reporting(folder: Path | None = None) -> Callable[[Callable[..., "Report"]], Callable[..., int]]:
    """Make a command of a function that returns a report. Its status is 1 if any of several inputs failed."""

    def decorate(make: Callable[..., "Report"]) -> Callable[..., int]:
        @wraps(make)
        def command(*arguments: Any, **options: Any) -> int:
            from ..compute.progress import waiting
            from ..files.output import output_folder

            output = options.get("output") or Output()
            out, inputs = output.out or folder, _paths([*arguments, *options.values()])
            with nullcontext() if out is None else output_folder(out, inputs) as opened:
                FOLDER.set(opened)
                with waiting(f"entrosieve {make.__name__}"):
                    report = make(*arguments, **options)
                _deliver(report, output.json, opened)
            return int(bool(report.failures))

        return command

    return decorate


def _paths(values: list[Any]) -> list[Path]:
    """Return every argument that could name an input."""
    groups = [vars(v).values() for v in values if is_dataclass(v) and not isinstance(v, Output)]
    return [Path(value) for value in chain(values, *groups) if isinstance(value, Path | str)]


def _deliver(report: "Report", as_json: bool, folder: "OutputFolder | None") -> None:
    from ..compute.progress import waiting
    from ..files.write import strict_json

    for failure in report.failures:
        print(f"entrosieve: {failure}", file=sys.stderr)
    try:
        if as_json:
            with waiting("Writing JSON"):
                text = strict_json(report.data() | {"read": report.sources, "errors": report.failures})
            print(*report.sources, sep="\n", file=sys.stderr)
            print(text)
        else:
            print(*report.sources, report.text, sep="\n")
        sys.stdout.flush()
    except BrokenPipeError:  # a pipe that closes early, as into ``head``, must not cost the files
        _write(report, folder)
        raise
    if page := _write(report, folder):
        print(
            f"The tables and figures are in {page.parent}; open {page}",
            file=sys.stderr if as_json else sys.stdout,
        )


def _write(report: "Report", folder: "OutputFolder | None") -> Path | None:
    from ..compute.progress import waiting

    if folder is None:
        return None
    with waiting("Writing the report"):
        page = report.write(folder.draft, shlex.join(["entrosieve", *ARGUMENTS.get([])]))
        folder.publish()
    return folder.path / page.name


def scheduler_at(address: str | None) -> AbstractContextManager[Any]:
    """Return a context in which Dask runs on the scheduler at this address, if there is one."""
    from ..compute.extras import require

    if address is None:
        return nullcontext()
    distributed = require("distributed", "dask")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its failures reach the user as one message
    try:
        return distributed.Client(address, timeout=15)
    except OSError:
        raise ConnectionError(
            f"no Dask scheduler answers at {address}: start it with dask scheduler"
        ) from None


def explain(error: Exception) -> str:
    """Return the one line that a user gets for an error."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return "there is not enough memory for this input" if isinstance(error, MemoryError) else str(error)
