"""Printing a report, and writing its folder."""

import shlex
import sys
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from .options import Output

if TYPE_CHECKING:
    from ..reports.report import Report

ARGUMENTS: ContextVar[list[str]] = ContextVar("arguments")


def deliver(report: "Report", output: Output | None) -> int:
    """Return the exit status: 1 if any of several inputs failed."""
    from ..files.write import strict_json

    output = output or Output()
    for failure in report.failures:
        print(f"entrosieve: {failure}", file=sys.stderr)
    try:
        if output.json:
            print(*report.sources, sep="\n", file=sys.stderr)
            print(strict_json(report.data() | {"read": report.sources, "errors": report.failures}))
        else:
            print(*report.sources, report.text, sep="\n")
    finally:  # a pipe that closes early, as into ``head``, must not cost the files
        page = output.out and report.write(output.out, shlex.join(["entrosieve", *ARGUMENTS.get([])]))
    if page:
        print(
            f"The tables and figures are in {output.out}; open {page}",
            file=sys.stderr if output.json else sys.stdout,
        )
    return int(bool(report.failures))


def scheduler_at(address: str | None) -> AbstractContextManager[Any]:
    """Return a context in which Dask runs on the scheduler at this address, if there is one."""
    from ..compute.extras import require

    return nullcontext() if address is None else require("distributed", "dask").Client(address, timeout=15)


def explain(error: Exception) -> str:
    """Return the one line that a user gets for an error."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return "there is not enough memory for this input" if isinstance(error, MemoryError) else str(error)
