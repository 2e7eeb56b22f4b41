"""Run every benchmark, or the parts named, and rewrite the overview and the results of the manual's page.

The tables whose point is a time run first, with the machine to themselves. The others then run one on each core.
"""

import os
import platform
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

from . import overview
from .harness import PASS

DOCS = Path(__file__).parents[1] / "docs"
PAGE, HEADING = DOCS / "benchmarks.md", "## Results\n"
PARTS = [
    "inversion",
    "batches",
    "families",
    "planning",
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
    "commands",
]
SLOWEST = "tables", "lifetimes", "screening", "small_studies", "impedance", "densities"  # which start first
PACKAGES = [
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
]
SECTION = re.compile(r"^### (.*?)\n(.*?)(?=^### |\Z)", re.S | re.M)


def sections_of(part, which):
    """Return a part's sections. One that fails loses only its own."""
    environment = os.environ | {
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        "TQDM_DISABLE": "1",
        PASS: which,
    }
    start = time.perf_counter()
    run = subprocess.run(
        [sys.executable, "-m", f"benchmarks.{part}"], env=environment, stdout=subprocess.PIPE, text=True
    )
    print(f"{run.stdout}\n{part}, {which}: {time.perf_counter() - start:.0f} s", flush=True)
    return None if run.returncode else {title: body.strip() for title, body in SECTION.findall(run.stdout)}


def machine():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    name = processor[1] if processor else platform.machine()
    return f"{name}, {os.cpu_count()} cores; Python {platform.python_version()}, {versions}."


def write(sections):
    jobs, text = overview.jobs_of(sections), PAGE.read_text("utf-8").partition(HEADING)[0]
    overview.draw(jobs, DOCS / "images" / "ratios.png")
    text = re.sub(r"(^\|.*\n)+", lambda _: overview.table_of(jobs) + "\n", text, count=1, flags=re.M)
    results = "".join(f"\n### {title}\n\n{body}\n" for title, body in sections.items())
    PAGE.write_text(f"{text}{HEADING}\n{machine()}\n{results}", "utf-8")


def main(chosen):
    parts = chosen or PARTS
    subprocess.check_call([Path(sys.executable).with_name("entrosieve"), "compile"])
    alone = {part: sections_of(part, "alone") for part in parts}
    order = sorted(parts, key=lambda part: SLOWEST.index(part) if part in SLOWEST else len(SLOWEST))
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        shared = dict(zip(order, pool.map(lambda part: sections_of(part, "shared"), order), strict=True))
    failed = [part for part in parts if alone[part] is None or shared[part] is None]
    earlier = SECTION.findall(PAGE.read_text("utf-8").partition(HEADING)[2]) if chosen or failed else []
    sections = {title: body.strip() for title, body in earlier}
    for part in parts:
        if part not in failed:
            sections |= {title: body or shared[part][title] for title, body in alone[part].items()}
    write(sections)
    return f"These parts failed, and keep their earlier figures: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
