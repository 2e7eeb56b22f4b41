"""Units."""

SECONDS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9, "ps": 1e-12}
SPELLINGS = {
    "us": "µs",
    "μs": "µs",
    "usec": "µs",
    "µsec": "µs",
    "nsec": "ns",
    "sec": "s",
    "seconds": "s",
    "msec": "ms",
    "hz": "Hz",
    "khz": "kHz",
}


def unit_of(text: str) -> str:
    """Return the usual spelling of a unit."""
    key = text.strip().lower()
    return SPELLINGS.get(key, key if key in SECONDS else text.strip())


def factor_of(unit: str, known: dict[str, float]) -> float:
    """Return what turns an axis into the first of the known units."""
    matches = [name for name in known if name.lower() == unit.lower()]
    if unit and not matches:
        raise ValueError(
            f"the axis' unit {unit!r} is not one of {', '.join(known)}: convert it, or correct it with --unit"
        )
    return known.get(unit) or known[matches[0]] if unit else 1.0
