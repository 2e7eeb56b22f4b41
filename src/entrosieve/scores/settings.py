"""Which scores a feature gets. They come from its mid-ranks alone, and know nothing of any design."""

from typing import NamedTuple


class Scores(NamedTuple):
    degree: int
    basis: int
    tested: int  # how many of them a test may use
