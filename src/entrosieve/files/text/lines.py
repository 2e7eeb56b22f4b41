"""A text's lines, as places in it. A list of strings would take several times the text's own memory."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

STRIDE = 2**20  # characters searched for line ends at a time
Rows = Sequence[int]


def rows_of(numbers: Iterable[int] = ()) -> "array[int]":
    """Return a compact list of row numbers."""
    return array("I", numbers)


@dataclass(frozen=True)
class Lines(Sequence[str]):
    text: str
    starts: "array[int]"
    stops: "array[int]"

    @classmethod
    def of(cls, text: str) -> Self:
        text, stops = text.replace("\r\n", "\n").replace("\r", "\n"), rows_of()
        for start in range(0, len(text), STRIDE):
            characters = np.frombuffer(text[start : start + STRIDE].encode("ascii", "replace"), np.uint8)
            stops.frombytes((start + np.flatnonzero(characters == ord("\n"))).astype(np.uint32).tobytes())
        starts = rows_of([0])
        starts.frombytes((np.asarray(stops) + 1).tobytes())
        stops.append(len(text))
        return cls(text, starts, stops)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return Lines(self.text, self.starts[row], self.stops[row])
        return self.text[self.starts[row] : self.stops[row]]

    def __iter__(self) -> Iterator[str]:
        text = self.text
        return (text[start:stop] for start, stop in zip(self.starts, self.stops, strict=True))

    def at(self, rows: Rows) -> Iterator[str]:
        text, starts, stops = self.text, self.starts, self.stops
        return (text[starts[row] : stops[row]] for row in rows)

    def without(self, rows: Rows | slice | np.ndarray) -> Self:
        """Return the lines with these rows empty, so that the others keep their numbers."""
        stops = self.stops[:]
        np.asarray(stops)[rows] = np.asarray(self.starts)[rows]
        return replace(self, stops=stops)
