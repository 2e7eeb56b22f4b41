"""Tune one section of ``entrosieve/tuned.py`` by coordinate search: ``python -m benchmarks.tuning SECTION [CASES]``.

The loops are interpreted here, since machine code has the constants built in. Nothing is written: copy the values.
"""

import os
import re
import sys
from pathlib import Path

os.environ["ENTROSIEVE_COMPILE"] = "never"

from entrosieve import tuned

from .losses import LOSSES

FACTORS = 1.3, 1 / 1.3
WORTHWHILE = 0.003  # a smaller gain is the cases' own noise


def sections():
    """Return the names under each heading of the file."""
    found = {}
    for section, text in re.findall(
        r"^# (\w+):(.*?)(?:\n\n|\Z)", Path(tuned.__file__).read_text(), re.S | re.M
    ):
        found.setdefault(section, []).extend(re.findall(r"^([A-Z_]+) =", text, re.M))
    return found


def assign(name, value):
    before = getattr(tuned, name)
    for module in [module for title, module in sys.modules.items() if title.startswith("entrosieve.")]:
        if vars(module).get(name) is before:
            setattr(module, name, value)
        for function in vars(module).values():
            if hasattr(type(function), "cache_clear"):  # what was worked out from the old value
                function.cache_clear()


def search(names, loss):
    best = loss()
    print(f"at present: {best:.5g}", flush=True)
    for name in names:
        for factor in FACTORS:
            start = value = getattr(tuned, name)
            while True:
                assign(name, value * factor)
                try:
                    tried = loss()
                except ValueError:  # past the constant's range
                    break
                if not tried < best * (1 - WORTHWHILE):
                    break
                best, value = tried, value * factor
            assign(name, value)
            if value != start:
                break
        print(f"{name} = {getattr(tuned, name):.3g}  # {best:.5g}", flush=True)


if __name__ == "__main__":
    if not sys.argv[1:] or sys.argv[1] not in LOSSES:
        sys.exit(f"name a section: {', '.join(LOSSES)}")
    search(sections()[sys.argv[1]], lambda: LOSSES[sys.argv[1]](int(sys.argv[2]) if sys.argv[2:] else 200))
