"""Timing, and tables in Markdown, each followed by a comment that holds its ratios for the overview."""

import json
import os
import time
import tracemalloc
from pathlib import Path

SHARED = Path(__file__).parents[2] / "shared" / "data"
PASS = (
    "BENCHMARK_PASS"  # "alone" runs only the tables that need an idle machine, and "shared" only the others
)
RACE = ("Input", "entrosieve", "Peers", "Speed-up")
_ratios = []


def clock(call):
    """Return a call's value and its seconds."""
    start = time.perf_counter()
    value = call()
    return value, time.perf_counter() - start


def seconds(call, budget=1.0):
    """Return the least time of as many calls as fit the budget. The first only warms up, however long it takes."""
    call()
    times = [clock(call)[1]]
    while sum(times) < budget and len(times) < 30:
        times.append(clock(call)[1])
    return min(times)


def peak_bytes(call):
    """Return the most memory that a call allocates, in NumPy and Numba alike."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def duration(value):
    scale, unit = next((s, u) for s, u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if value >= s or u == "µs")
    return f"{value / scale:.3g} {unit}" if value / scale < 999 else f"{value / scale:.0f} {unit}"


def gain(job, peer, ratio, measure="accuracy"):
    """Record how many times better than the best peer we are in one case of a job, and return that."""
    _ratios.append((measure, job, peer, float(f"{ratio:.3g}")))
    return ratio


def speed_up(job, peer, ratio):
    return f"{gain(job, peer, ratio, 'speed'):.3g}x"


def table(title, method, header, rows, *, alone=False):
    """Print a section as its rows arrive, or in the other pass only its title."""
    print(f"\n### {title}\n", flush=True)
    if os.environ.get(PASS) == ("shared" if alone else "alone"):
        return
    print(f"{method}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(
            "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row) + " |",
            flush=True,
        )
    if _ratios:
        print(f"\n<!-- {json.dumps(_ratios)} -->", flush=True)
        _ratios.clear()


def race(job, name, ours, **peers):
    """Return a row with our time, the peers' times, and how many times faster we are than the fastest."""
    mine, theirs = seconds(ours), {peer.replace("_", " "): seconds(call) for peer, call in peers.items()}
    others, best = (
        ", ".join(f"{peer} {duration(value)}" for peer, value in theirs.items()),
        min(theirs, key=theirs.get),
    )
    return name, duration(mine), others, speed_up(job, best, theirs[best] / mine)
