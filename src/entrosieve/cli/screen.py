"""``entrosieve screen``."""

from pathlib import Path


def screen(
    file: Path, /, *, label: str, degree: int = 4, json: bool = False, out: Path | None = None
) -> None:
    """Find the features of a table that differ between groups."""
    from dataclasses import replace

    from ..files.read import read_table
    from ..files.write import strict_json
    from ..reports.report import Plot, Report
    from ..screening.screen import screen

    samples = read_table(file, label)
    result = replace(screen(samples.X, samples.labels, degree), features=samples.features)
    table = result.to_frame().iloc[result.ranking].reset_index(names="name")
    print(strict_json({"features": table.to_dict("records")}) if json else f"{samples}\n{result}")
    if out:
        Report({"features": table}, [Plot("ranking", "", result.plot, (6.4, 6.4))]).write(out)
