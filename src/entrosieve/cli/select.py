"""``entrosieve select``."""

from pathlib import Path


def select(
    file: Path, /, *, kernel: str, sigma: float | None = None, json: bool = False, out: Path | None = None
) -> None:
    """Find the few measurements of a curve that matter."""
    from .. import kernels
    from ..files.read import read_curves, read_matrix
    from ..files.write import strict_json
    from ..inverse.select import select
    from ..reports.report import Plot, Report

    curve = (measurement := read_curves(file)).curves[0]
    model = kernels.t2(curve.axis, unit=curve.unit) if kernel == "t2" else read_matrix(Path(kernel))
    result = select(model, curve.data, sigma)
    record = {
        "name": curve.name,
        "total": result.total,
        "log_mean": result.log_mean,
        "selected": result.selected,
    }
    print(strict_json({"curves": [record]}) if json else f"{measurement}\n{result}")
    if out:
        plots = [Plot("fit", "", result.plot_fit), Plot("distribution", "", result.plot)]
        Report({"distribution": result.to_frame(), "fit": result.fit_frame()}, plots).write(out)
