"""Whole processes: start-up, and each command with and without machine code."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .harness import SHARED, duration, table

COMMANDS = {
    "--help": None,
    "invert nmr/sample_T2.dat --kernel t2": "deerlab",
    "select nmr/sample_T2.dat --kernel t2": "deerlab",
    "plan --kernel t2 --range 1 1000": "deerlab",
    "screen expression/colon.csv --label tissue": "scanpy",
    "markers cells/kang_pbmc_counts.h5ad --label cluster_id": "scanpy",
    "classify expression/colon.csv --label tissue": "sklearn.ensemble",
    "compare samples/quine_absences.csv --label Eth": "scipy.stats",
    "density samples/galaxies.csv": "KDEpy",
}


def process(arguments, **environment):
    """Return a process' seconds and its peak resident memory in MiB."""
    start = time.perf_counter()
    child = subprocess.Popen(arguments, cwd=SHARED, env=os.environ | environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def rows():
    for command, peer in COMMANDS.items():
        arguments = [str(Path(sys.executable).with_name("entrosieve")), *command.split()]
        with tempfile.TemporaryDirectory() as cache:
            first = process(arguments, NUMBA_CACHE_DIR=cache, ENTROSIEVE_COMPILE="auto")[0]
        warm, memory = min(process(arguments) for _ in range(3))
        theirs = peer and min(process([sys.executable, "-c", f"import {peer}"])[0] for _ in range(2))
        yield (
            f"`{command}`",
            duration(first),
            duration(warm),
            f"{first / warm:.2g}",
            f"{memory:.0f} MiB",
            f"{peer} {duration(theirs)}" if peer else "",
        )


def main():
    if SHARED.is_dir():
        table(
            "Commands",
            "Each as a whole process. The first run starts from an empty cache, and the warm ones follow `entrosieve compile`.",
            ("Command", "First run", "Warm", "Ratio", "Memory", "Only importing a peer"),
            rows(),
            alone=True,
        )


if __name__ == "__main__":
    main()
