"""Tables and JSON that other programs open safely."""

import json
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def write_csv(frame: "pd.DataFrame", path: Path) -> None:
    safe = frame.apply(lambda column: column if column.dtype.kind in "iufb" else column.map(_as_text))
    safe.rename(columns=_as_text).to_csv(path, index=False, lineterminator="\n")


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def strict_json(value: Any) -> str:
    """Return JSON in which NaN and infinity are null."""
    return json.dumps(_plain(value), allow_nan=False, default=str)
