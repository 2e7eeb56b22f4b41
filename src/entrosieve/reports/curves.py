"""Reports of ``invert``, ``select`` and ``plan``."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..inverse.invert.result import Inversion
from ..inverse.planning.plan import Plan
from ..inverse.regions import shares_between, side_of, spans_between
from ..inverse.select.result import STOPS, Selection
from ..inverse.solution import typical_noise
from .page_tables import Table, plain_heading
from .report import Plot, Report
from .series import overlay, peak_series, wide_table

MOST_DRAWN = 24  # curves that get figures of their own
INVERSION = (
    "Lines, steps, sums of peaks, squared Gaussian processes and distributions of maximum entropy (q = 1/2 and 1) were fitted by "
    "least squares and weighed by their evidence. Intervals are 95% credible intervals from their Laplace approximations. "
)
SELECTION = "Relevant measurements were chosen by maximum-entropy subset selection (Rebollo-Neira and Plastino 2001) with q = {q:g}."


def span_in_words(low: float | None, high: float | None) -> str:
    return " ".join(f"{word} {end:g}" for word, end in (("above", low), ("below", high)) if end is not None)


class Cutoffs(NamedTuple):
    """Rising positions, and for a map the side that they are on."""

    positions: tuple[float, ...] = ()
    axis: str | None = None


class Fitted(NamedTuple):
    name: str
    result: Inversion | Selection
    cutoffs: Cutoffs = Cutoffs()
    calibration: float | None = None  # the volume of a unit of signal

    def checked(self) -> "Fitted":
        """Refuse a cut-off outside the grid."""
        if self.cutoffs.positions:
            grids = self.result.grids
            shares_between([grids[side_of(grids, self.cutoffs.axis or -1)]], self.cutoffs.positions)
        return self

    def volume(self) -> dict[str, float]:
        if self.calibration is None:
            return {}
        total = self.result.statistics().get("total", ()) if isinstance(self.result, Inversion) else ()
        keys, values = ("volume", "volume_low", "volume_high"), total or (self.result.total,)
        return {key: self.calibration * value for key, value in zip(keys, values, strict=False)}

    def amounts(self) -> list[str]:
        """Return a line for the volume, and for each share."""
        volume, lines = list(self.volume().values()), []
        if volume:
            lines.append(
                f"volume: {volume[0]:.4g}" + (" ({:.4g} to {:.4g})".format(*volume[1:]) if volume[1:] else "")
            )
        for share in self.shares():
            span = f"of {share['axis']} " * (len(self.result.grids) > 1) + span_in_words(
                share["from"], share["to"]
            )
            lines.append(f"share {span}: {share['value']:.3f} ({share['low']:.3f} to {share['high']:.3f})")
        return lines

    @property
    def selection(self) -> Selection:
        return self.result.selection if isinstance(self.result, Inversion) else self.result

    def relevant(self) -> list[Any]:
        """Return where on the axis the relevant measurements are."""
        result = self.result
        places = np.unravel_index(self.selection.selected % result.data.size, result.data.shape)
        return (
            np.column_stack([axis.values[i] for axis, i in zip(result.axes, places, strict=True)])
            .squeeze(1 if len(places) == 1 else ())
            .tolist()
        )

    def shares(self) -> list[dict[str, Any]]:
        if not self.cutoffs.positions or not isinstance(self.result, Inversion):
            return []
        # The field's cut-offs are on T2, which is a map's last side.
        side = side_of(self.result.grids, self.cutoffs.axis or -1)
        return [
            {"axis": self.result.grids[side].name, "from": a, "to": b}
            | self.result.share(a, b, axis=side)._asdict()
            for a, b in spans_between(self.cutoffs.positions).values()
        ]

    def record(self) -> dict[str, Any]:
        result = self.result
        record = {
            "name": self.name,
            "total": result.total,
            "log_mean": result.log_mean,
            "unit": result.grids[0].unit,
        }
        record |= {"noise": typical_noise(result.sigma), "points": int(result.used.sum())} | dict(
            result.parameters
        )
        record |= {
            "selected": self.selection.selected,
            "selected_at": self.relevant(),
            "stop": self.selection.stop,
        }
        if isinstance(result, Inversion):
            for name, (value, low, high) in result.statistics().items():
                record |= {name: value, f"{name}_low": low, f"{name}_high": high}
            record |= {
                "has_signal": result.has_signal,
                "peaks": result.peaks().to_dict("records"),
                "warnings": result.warnings,
            }
            record |= {"shares": self.shares()} if self.cutoffs.positions else {}
        else:
            record["multipliers"] = result.multipliers
        record |= self.volume()
        units = {key: unit for key in record if (unit := result.words.unit(key))}
        return record | {"units": units, "grid": result.grid, "distribution": result.distribution}

    def finding(self) -> str:
        result, grid = self.result, self.result.grids[0]
        mean = (
            f" The log mean {grid.name} is {result.log_mean:.3g} {grid.unit}".rstrip() + "."
            if np.isfinite(result.log_mean)
            else ""
        )
        if not isinstance(result, Inversion):
            return f"{result.selected.size} of {result.data.size:,} measurements carry all the information: {STOPS[result.stop]}.{mean}"
        if not result.has_signal:
            return "There is no signal: no distribution was found."
        peaks, figures = result.peaks(), result.statistics()
        if (key := result.words.field.headline) in figures:
            title, unit = result.words.title_and_unit(key)
            mean = f" The {title} is {figures[key]} {unit}".rstrip() + "."
        places = [
            f"{grid.spelt(peak.position)} {grid.unit}".rstrip() + f" ({peak.share:.0%})"
            for peak in peaks.itertuples()
        ]
        count = {0: "No peak is certain", 1: "There is one peak"}.get(
            len(peaks), f"There are {len(peaks)} peaks"
        )
        return f"{count}{f', at {grid.name} ' if places else ''}{', '.join(places)}.{mean}"

    def text(self) -> str:
        lines = [str(self.result), *self.amounts()]
        places = ", ".join(
            f"{x:.4g}" if np.ndim(x) == 0 else "({:.3g}, {:.3g})".format(*x) for x in self.relevant()[:12]
        )
        more = ", ..." if self.selection.selected.size > 12 else ""
        return "\n".join(
            lines + [f"relevant measurements at {self.result.axes[0].label} {places}{more}"] * bool(places)
        )

    def _other_views(self, tag: str, section: str) -> Iterator[Plot]:
        result = self.result
        if not (isinstance(result, Inversion) and result.has_signal and result.grids[0].is_ordered):
            return
        for name in result.weightings:
            yield Plot(
                f"by-{name}{tag}",
                f"The distribution, weighted by {name}.",
                partial(result.plot, weighting=name),
                section=section,
            )
        if self.cutoffs.positions and side_of(result.grids, self.cutoffs.axis or -1) == len(result.grids) - 1:
            draw = partial(result.plot_cumulative, cutoffs=self.cutoffs.positions)
            yield Plot(f"cumulative{tag}", "The cumulative curve, with the cut-offs.", draw, section=section)

    def plots(self, tag: str = "") -> list[Plot]:
        section = self.name if tag else ""
        band = " with its 95% band" * (isinstance(self.result, Inversion) and len(self.result.grids) == 1)
        return [
            Plot(f"distribution{tag}", f"The distribution{band}.", self.result.plot, section=section),
            *self._other_views(tag, section),
            Plot(
                f"fit{tag}",
                "The data and the fit. Circles mark the relevant measurements, in the order chosen.",
                self.result.plot_fit,
                section=section,
            ),
            Plot(
                f"residuals{tag}",
                "The residuals: they should scatter about zero without a pattern.",
                self.result.plot_residuals,
                (6.4, 2.6),
                section,
            ),
        ]


def curves_report(fits: list[Fitted], sources: list[str], failures: list[str], kernel: str) -> Report:
    """Report one curve in full, or many with an overlay and a summary table."""
    first, several = fits[0].result, len(fits) > 1
    inverted = isinstance(first, Inversion)

    def stacked(frame: Callable[[Fitted], pd.DataFrame]) -> Callable[[], pd.DataFrame]:
        return lambda: pd.concat(
            [frame(fit) for fit in fits], keys=[fit.name for fit in fits], names=["curve"]
        ).reset_index(0)

    def row(fit: Fitted) -> dict[str, Any]:
        record = fit.record()
        found = {k: v for k, v in record.items() if np.isscalar(v) and k != "stop"} | {
            "relevant": len(record["selected"])
        }
        for k, share in enumerate(record.get("shares", ()), 1):
            found |= {
                f"share_{k}": share["value"],
                f"share_{k}_low": share["low"],
                f"share_{k}_high": share["high"],
            }
        return found | {f"cutoff_{k}": position for k, position in enumerate(fit.cutoffs.positions, 1)}

    def relevant(fit: Fitted) -> pd.DataFrame:
        return pd.DataFrame(
            {"index": fit.selection.selected, "at": fit.relevant(), "multiplier": fit.selection.multipliers}
        )

    heading = partial(_heading, fits)
    tables = [Table("summary", lambda: pd.DataFrame(map(row, fits)), "Summary", heading)]
    tables += [Table("peaks", stacked(lambda fit: fit.result.peaks()), "Peaks", heading)] * inverted  # type: ignore[union-attr]
    tables += [Table("selected", stacked(relevant), "" if several else "Relevant measurements", heading)]
    tables += [
        Table("distribution", stacked(lambda fit: fit.result.to_frame())),
        Table("fit", stacked(lambda fit: fit.result.fit_frame())),
    ]
    plots = [] if several else fits[0].plots()
    if several:
        alike = [(fit.name, fit.result) for fit in fits if fit.result.grids[0].label == first.grids[0].label]
        which = "all curves" if len(alike) == len(fits) else f"the curves of {first.grids[0].label}"
        tables.append(Table("distributions", partial(wide_table, alike)))
        plots = [Plot("overlay", f"The distributions of {which}.", partial(overlay, alike), (9.0, 4.2))]
        if inverted and first.grids[0].is_ordered:
            caption = "The peaks from curve to curve, with their intervals. A dot's area is its share."
            plots.append(Plot("series", caption, partial(peak_series, alike), (9.0, 4.2)))  # type: ignore[arg-type]
        plots += [plot for k, fit in enumerate(fits[:MOST_DRAWN], 1) for plot in fit.plots(f"-{k}")]
    grid = first.grids[0]
    methods = (
        f"The {kernel} kernel was used on {first.distribution.size:,} bins, with {grid.label} from {grid.values.min():.3g} to "
        f"{grid.values.max():.3g}{' for the first curve' * several}. {INVERSION * inverted}{SELECTION.format(q=fits[0].selection.q)}"
    )
    findings = [f"{fit.name}: " * several + fit.finding() for fit in fits[:12]]
    findings += [] if several else [f"{line[0].upper()}{line[1:]}." for line in fits[0].amounts()]
    warnings = [f"{fit.name}: " * several + warning for fit in fits for warning in fit.result.warnings]
    return Report(
        title=f"{len(fits)} curves" if several else fits[0].name,
        findings=[_overall(fits), *findings] if several else findings,
        sources=sources,
        text="\n\n".join(f"{fit.name}\n" * several + fit.text() for fit in fits),
        data=lambda: {"curves": [fit.record() for fit in fits], "kernel": kernel},
        methods=methods,
        papers=("measurements",),
        warnings=warnings[:30],
        failures=failures,
        tables=tables,
        plots=plots,
    )


def _overall(fits: list[Fitted]) -> str:
    grid = fits[0].result.grids[0]
    means = [
        fit.result.log_mean
        for fit in fits
        if np.isfinite(fit.result.log_mean) and fit.result.grids[0].label == grid.label
    ]
    empty = sum(not fit.result.total for fit in fits)
    span = (
        f" The log mean {grid.name} runs from {min(means):.3g} to {max(means):.3g} {grid.unit}".rstrip() + "."
        if len(means) > 1
        else ""
    )
    return f"{len(fits)} curves were fitted{f', of which {empty} have no signal' if empty else ''}.{span}"


def _heading(fits: list[Fitted], key: str) -> str:
    """Return a column's heading on the page, or nothing for one that would only repeat or distract."""
    first = fits[0]
    if (
        key in ("unit", "has_signal", "first_bin", "last_bin")
        or key.startswith("cutoff_")
        or (key in ("curve", "name") and not fits[1:])
    ):
        return ""
    grids = first.result.grids
    own = {
        "relevant": "relevant points",
        "at": ", ".join(axis.label for axis in first.result.axes),
        "position": grids[0].label,
        "position_2": grids[-1].label,
    }
    own |= {
        name: f"share {span_in_words(*span)}" for name, span in spans_between(first.cutoffs.positions).items()
    }
    if any(fit.result.grids[0].label != grids[0].label for fit in fits):  # they have no unit in common
        return (
            plain_heading(key)
            if key in ("position", "log_mean", "total")
            else own.get(key, plain_heading(key))
        )
    return own.get(key) or first.result.words.heading(key)


def plan_report(plan: Plan, sources: list[str], kernel: str, piloted: bool) -> Report:
    advice = []
    if kernel != "matrix" and isinstance(plan.grid, np.ndarray):
        grid = f"--grid {plan.grid.min():.4g} {plan.grid.max():.4g}"
        rows = ", with each measurement on a row of its own" * bool(plan.repeats.max() > 1)
        advice.append(f"Invert the result with {grid}{rows}.")
    return Report(
        title="Where to measure",
        findings=plan.findings() + advice,
        sources=sources,
        text="\n".join([str(plan), *advice]),
        data=lambda: {
            "selected": plan.selected,
            "positions": plan.positions,
            "error": plan.error,
            "gains": plan.gains,
            "least_error": plan.least_error,
            "repeats": plan.repeats,
            "sigma": plan.sigma,
            "time": plan.time,
            "expected_errors": plan.errors,
            "spacing": plan.spacing and plan.spacing._asdict(),
            "advantage": plan.advantage,
            "beats_spacing": plan.beats_spacing,
        },
        methods=f"Points for the {kernel} kernel were chosen by Bayesian A-optimal design for "
        f"{', '.join(plan.errors) or 'the whole distribution'}, under a Gaussian prior{' shaped by a pilot fit' * piloted}.",
        papers=("measurements",),
        tables=[Table("plan", plan.to_frame, "Points, most useful first")],
        plots=[
            Plot("points", "Where to measure, and how often.", plan.plot_points),
            Plot("plan", "What each added point buys.", plan.plot),
        ],
    )
