"""Run every benchmark, or the parts named, and put the tables below the heading "Results" of the manual's page."""

import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

PAGE, HEADING = Path(__file__).parents[1] / "docs" / "benchmarks.md", "## Results\n"
PARTS = (
    "inversion",
    "families",
    "lifetimes",
    "myelin",
    "lifetime_images",
    "pooling",
    "scattering",
    "impedance",
    "relaxation",
    "screening",
    "relations",
    "depth",
    "small_studies",
    "densities",
    "classification",
    "tables",
    "batches",
    "commands",
)
PACKAGES = (
    "numpy",
    "scipy",
    "numba",
    "scikit-learn",
    "deerlab",
    "flimlib",
    "phasorpy",
    "scikit-image",
    "pyimpspec",
    "illico",
    "scanpy",
    "pydeseq2",
    "KDEpy",
    "dcor",
    "interpret-core",
    "python-sensors",
)

SECTION = re.compile(r"^### (.*?)\n(.*?)(?=^### |\Z)", re.S | re.M)

processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
machine = f"{processor[1] if processor else platform.machine()}, {os.cpu_count()} cores; Python {platform.python_version()}"
sections = dict(SECTION.findall(PAGE.read_text("utf-8"))) if sys.argv[1:] else {}
subprocess.check_call([Path(sys.executable).with_name("entrosieve"), "compile"])
for part in sys.argv[1:] or PARTS:
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "TQDM_DISABLE": "1"}
    tables = subprocess.check_output([sys.executable, "-m", f"benchmarks.{part}"], env=environment, text=True)
    print(tables, flush=True)
    sections |= SECTION.findall(tables)
text = "".join(f"\n### {title}\n{body.rstrip()}\n" for title, body in sections.items())
PAGE.write_text(
    f"{PAGE.read_text('utf-8').partition(HEADING)[0]}{HEADING}\n{machine}, {versions}.\n{text}", "utf-8"
)
