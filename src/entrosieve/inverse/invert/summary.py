"""An inversion in words."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from .weighting import Weighted

if TYPE_CHECKING:
    from .result import Inversion


def _spelt(row: Mapping[Any, Any], key: str, unit: str = "", style: str = ".4g") -> str:
    return f"{row[key]:{style}} ({row[key + '_low']:{style}} to {row[key + '_high']:{style}}) {unit}".rstrip()


def _peaks(fit: "Inversion") -> Iterator[str]:
    for peak in fit.peaks().to_dict("records"):
        sides = zip(fit.grids, ("position", "position_2"), strict=False)
        places = [peak.get("name") or f"{grid.name} {_spelt(peak, key, grid.unit)}" for grid, key in sides]
        sizes = [
            f"{key} {_spelt(peak, key, fit.words.unit(key))}"
            for key in ("area", "capacitance")
            if key in peak
        ]
        yield f"peak at {', '.join(places)}: {', '.join(sizes)}, {peak['share']:.1%}, probability {peak['probability']:.2f}"
    doubtful = fit.peaks(least_probability=0).query("probability < 0.5")
    if doubtful.share.sum() >= 0.005:
        grid, largest = fit.grids[0], doubtful.nlargest(3, "share").position.sort_values()
        near = f"{grid.name} {', '.join(map(grid.spelt, largest))} {grid.unit}".rstrip()
        yield f"{doubtful.share.sum():.1%} of the mass is in no sure peak, mostly near {near}"


def summary_of(
    fit: "Inversion", headline: str, weightings: Mapping[str, Weighted], refusals: list[str]
) -> str:
    lines, grid = [headline], fit.grids[0]
    if fit.has_signal:
        figures = fit.statistics()
        if "tail_share" in figures and figures["tail_share"].value < 1e-4:
            del figures["tail_share"], figures["main_lifetime"]
        lines += [f"{fit.words.heading(key)}: {value}" for key, value in figures.items()]
        lines += _peaks(fit)
        for name, shares in weightings.items():
            lines += [
                f"by {name}: {_spelt(peak, 'share', style='.1%')} at {grid.name} {_spelt(peak, 'position', grid.unit)}"
                for peak in shares.peaks.to_dict("records")
            ]
            if shares.left_out > 0.03:
                lines.append(f"by {name}, {shares.left_out:.1%} of the intensity is too doubtful to count")
        lines += [refusal[0].upper() + refusal[1:] + "." for refusal in refusals[:1]]
    return "\n".join(lines + [f"Warning: {warning}" for warning in fit.warnings])
