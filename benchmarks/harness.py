"""Timing, and tables in Markdown."""

import time
import tracemalloc
from pathlib import Path

SHARED = Path(__file__).parents[2] / "shared" / "data"


def clock(call):
    """Return a call's value and its seconds."""
    start = time.perf_counter()
    value = call()
    return value, time.perf_counter() - start


def seconds(call, budget=1.5):
    """Return the least time of as many calls as fit the budget, after one that only warms up."""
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


def table(title, method, header, rows):
    """Print a section as its rows arrive."""
    print(f"\n### {title}\n\n{method}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(
            "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row) + " |",
            flush=True,
        )


def race(name, ours, **peers):
    """Return a row with our time, the peers' times, and how many times faster we are than the fastest."""
    mine, theirs = seconds(ours), {peer.replace("_", " "): seconds(call) for peer, call in peers.items()}
    others = ", ".join(f"{peer} {duration(value)}" for peer, value in theirs.items())
    return name, duration(mine), others, f"{min(theirs.values()) / mine:.3g}x"


RACE = ("Input", "entrosieve", "Peers", "Speed-up")
