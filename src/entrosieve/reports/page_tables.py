"""A table as the page shows it: intervals beside their values, and headings in words."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

MOST_ROWS = 2000  # its CSV file has them all
HEADINGS = {
    "auc": "AUC",
    "pvalue": "p-value",
    "qvalue": "q-value",
    "log10_pvalue": "log10 p",
    "log2_fold_change": "log2 fold change",
    "log_partition": "log Z",
}
Cell = tuple[str, str]  # its text, and the number that it sorts by if it is one


def plain_heading(key: str) -> str:
    return HEADINGS.get(key, key.replace("_", " ") if key.isidentifier() else key)


class Table(NamedTuple):
    """``make`` is called only if the report is written. A table without a caption is not on the page.

    ``heading`` words a column's name for the page, where an empty one leaves the column to the CSV file.
    """

    name: str
    make: Callable[[], "pd.DataFrame"]
    caption: str = ""
    heading: Callable[[str], str] = plain_heading


def _cell(value: Any, *interval: Any) -> Cell:
    if isinstance(value, bool):
        return "yes" if value else "no", ""
    if isinstance(value, list):
        return ", ".join(_cell(each)[0] for each in value), ""
    if not isinstance(value, int | float):
        return "" if value is None else str(value), ""
    if value != value:
        return "", ""
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    if interval and all(end == end for end in interval):
        text += " ({:.4g} to {:.4g})".format(*interval)
    return text, repr(float(value))


def shown(table: Table, frame: "pd.DataFrame") -> dict[str, Any]:
    """Return what the template needs. One row of many columns is turned on its side."""
    top, columns = frame.head(MOST_ROWS), {}
    ends = {key: [f"{key}_low", f"{key}_high"] for key in top if {f"{key}_low", f"{key}_high"} <= set(top)}
    merged = {name for pair in ends.values() for name in pair}
    for key in top:
        if key not in merged and (heading := table.heading(str(key))) and top[key].notna().any():
            columns[heading] = [_cell(*row) for row in top[[key, *ends.get(key, ())]].itertuples(index=False)]
    if len(frame) == 1 and len(columns) > 6:
        columns = {
            "quantity": [(name, "") for name in columns],
            "value": [(cell[0], "") for (cell,) in columns.values()],
        }
    return {
        "table": table,
        "columns": list(columns),
        "rows": list(zip(*columns.values(), strict=True)),
        "count": len(frame),
    }
