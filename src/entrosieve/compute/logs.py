"""What scanpy records when it takes logs."""

import math
from collections.abc import Mapping
from typing import Any


def recorded_base(record: Any) -> float | None:
    """Read ``uns["log1p"]``, which names no base for natural logs."""
    return float(record.get("base") or math.e) if isinstance(record, Mapping) else None
