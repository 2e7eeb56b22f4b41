"""Units of time."""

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
