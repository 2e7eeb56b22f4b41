"""Names and units in a table's header."""

import re
from collections.abc import Iterable, Sequence

UNIT = re.compile(
    r"(.*?)\s*(?:[(\[]\s*([^()\[\]]*?)\s*[)\]]|(?:/|\sin\s)\s*(\S.*)|[_ ]([pnuµμm]?s|sec|[kmM]?Hz))",
    re.IGNORECASE,
)
BARE_UNIT = re.compile(
    r"[(\[].*[)\]]|[pnuµμm]?s|sec(onds)?|[kmM]?hz|[kmM]?(ohms?|Ω)|a\.?u\.?|counts|m?v|a|%|-|#|°|units?|s/m+(\^?2|²)",
    re.IGNORECASE,
)


def name_and_unit(header: str) -> tuple[str, str]:
    """Split "time (ms)", "time [ms]", "time/ms" or "time_ms"."""
    match = UNIT.fullmatch(header)
    if (
        not match
        or not match[1]
        or (match[1].lower() in ("re", "im", "-re", "-im", "phase") and str(match[2]).lower() in ("z", "y"))
    ):
        return header, ""
    return match[1], next((unit for unit in match.groups()[1:] if unit), "")


def is_units_row(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return bool(filled) and 2 * sum(BARE_UNIT.fullmatch(cell) is not None for cell in filled) >= len(filled)


def rejoined(parts: Sequence[str], names: Iterable[str]) -> list[str]:
    """Mend a list that was cut at its commas, where some of them belong to one of these names."""

    def key(words: Sequence[str]) -> tuple[str, ...]:
        return tuple(word.strip().casefold() for word in words)

    known, found, start = {key(name.split(",")): name for name in names if "," in name}, [], 0
    while start < len(parts):
        stop = next((k for k in range(len(parts), start, -1) if key(parts[start:k]) in known), start + 1)
        found.append(known.get(key(parts[start:stop]), parts[start]))
        start = stop
    return found
