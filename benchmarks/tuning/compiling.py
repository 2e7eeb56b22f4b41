"""Fit ``START_SECONDS`` and ``SECONDS_AN_INSTRUCTION`` of ``compute/jit.py``: what compiling an entry takes."""

import os
import subprocess
import sys
import tempfile

import numpy as np

ONE_ENTRY = """
import os, sys, time
from entrosieve.cli.warm_up import JOBS
from entrosieve.compute import jit, sources
entry = sorted(jit.ENTRIES, key=lambda entry: entry.source.name)[int(sys.argv[1])]
def timed(*arguments):
    start = time.perf_counter()
    with jit.compiling_always():
        entry._choose(*arguments)
    print(entry.source.name, sources.code_size(entry.source), time.perf_counter() - start, flush=True)
    os._exit(0)
entry.run = timed
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
for job in JOBS:
    job()
"""


def main():
    from entrosieve.cli import warm_up  # noqa: F401  (it imports every entry)
    from entrosieve.compute.jit import ENTRIES

    rows = []
    for k in range(len(ENTRIES)):
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache, "ENTROSIEVE_COMPILE": "never"}
            line = subprocess.check_output(
                [sys.executable, "-c", ONE_ENTRY, str(k)], env=environment, text=True
            )
        print(line, end="")
        rows.append([float(word) for word in line.split()[1:]])
    sizes, seconds = np.array(rows).T
    slope, start = np.polyfit(sizes, seconds, 1, w=seconds**-0.5)
    print(f"START_SECONDS, SECONDS_AN_INSTRUCTION = {start:.2g}, {slope:.2g}")


if __name__ == "__main__":
    main()
