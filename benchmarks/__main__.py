"""Run every benchmark, and put the tables below the heading "Results" of the manual's page."""

import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

PAGE, HEADING = Path(__file__).parents[1] / "docs" / "benchmarks.md", "## Results\n"
PARTS = "inversion", "screening", "densities", "classification", "batches", "commands"
PACKAGES = "numpy", "scipy", "numba", "scikit-learn", "deerlab", "illico", "scanpy", "KDEpy", "python-sensors"

processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
text = f"\n{processor[1] if processor else platform.machine()}, {os.cpu_count()} cores; Python {platform.python_version()}, {versions}.\n"
subprocess.check_call([Path(sys.executable).with_name("entrosieve"), "compile"])
for part in PARTS:
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "TQDM_DISABLE": "1"}
    tables = subprocess.check_output([sys.executable, "-m", f"benchmarks.{part}"], env=environment, text=True)
    print(tables, flush=True)
    text += tables
PAGE.write_text(PAGE.read_text("utf-8").partition(HEADING)[0] + HEADING + text, "utf-8")
