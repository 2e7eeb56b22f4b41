"""The report of a stack of curves, or of an image."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

from ..compute.arrays import Array
from ..files.records import Image
from ..inverse.diagnosis import POOR_FIT
from ..inverse.select.method import Selecting
from .curves import INVERSION, SELECTION
from .map_set import MOST_DRAWN, Maps
from .page_tables import Table
from .report import Plot, Report

MOST_LISTED = 10**6  # curves in the CSV table
TYPICAL = {"low": 0.1, "middle": 0.5, "high": 0.9}  # quantiles of the main map
UNDRAWN = "edge_share", "floor", "main_lifetime", "tail_share", "period"
MIXTURE = (
    "Curves were read as posterior means under a prior of local linear models, with their posterior standard errors; "
    "any that it does not fit were inverted alone. "
)
POOLING = (
    "The prior was learnt from the stack by expectation and maximisation, and each curve was averaged with the neighbours "
    "that are like it. "
)
ESTIMATED = "The instrument's response was estimated from the image, as a Gaussian; a measured one (--response) is more exact."


def _methods(maps: Maps) -> str:
    job, grid = maps.batch.job, maps.batch.grid
    solver = SELECTION.format(q=job.method.q) if isinstance(job.method, Selecting) else INVERSION
    return (
        f"The {job.kernel.name} kernel was used on {grid.size} bins from {grid.min():.3g} to {grid.max():.3g}. "
        + MIXTURE * bool(job.has_prior or job.pooled)
        + POOLING * bool(job.pooled)
        + solver
    )


def _drawn(maps: Maps, image: Image | None, lit: int) -> list[str]:
    """Return the main maps, each with its error, and then the others that have something to show."""
    main = [name for figure in maps.main for name in (figure, f"{figure}_sd") if name in maps.values]
    others = [name for name in maps.values if not name.endswith("_sd") and name not in (*UNDRAWN, *main)]
    if image:
        others = [name for name in others if not name.startswith("share_")]
        others = [name for name in others if np.count_nonzero(np.nan_to_num(maps.values[name])) >= 0.02 * lit]
    return main + others


def _map_plots(maps: Maps, image: Image | None) -> Iterator[Plot]:
    from ..plots.maps import draw_histogram, draw_map

    total = np.nan_to_num(np.asarray(maps.batch.maps["total"]))
    for name in _drawn(maps, image, int(np.count_nonzero(total))):
        values, caption = np.where(total != 0, maps.values[name], np.nan), maps.captions[name]
        # A lifetime of a few photons is mostly noise, so it is drawn as faintly as it was seen.
        faded = bool(
            image and image.experiment == "lifetime" and name not in ("total", "sigma", "baseline", "misfit")
        )
        low = 0 if "share" in name or name.endswith("_sd") or name == "misfit" else None
        draw = partial(
            draw_map,
            values=values,
            name=caption,
            weights=np.abs(total),
            faded=faded,
            ends=(low, POOR_FIT if name == "misfit" else None),
            least_range=0.01 * ("share" in name),
            affine=image.affine if image else None,
        )
        words = f"The map of the {caption}{', fading where there are few photons' * faded}."
        yield Plot(name, words, draw, (6.4, 4.8) if image else (6.4, 4.0))
        if name in maps.main:
            weights, counted = (total, "photons") if faded else (None, "curves")
            draw = partial(draw_histogram, values=values, name=caption, weights=weights, counted=counted)
            yield Plot(f"{name}_histogram", f"The histogram of the {caption}, counted in {counted}.", draw)


def _typical(values: Array, total: Array) -> dict[str, tuple[int, ...]]:
    """Return the places of a few curves, among the brighter ones, that span a map."""
    lit = np.isfinite(values) & (total > 0)
    if not lit.any():
        return {}
    bright = np.flatnonzero(lit & (total >= 0.5 * np.average(total[lit], weights=total[lit])))
    ranked = bright[np.argsort(values.ravel()[bright])]
    return {
        word: tuple(map(int, np.unravel_index(ranked[int(share * ranked.size)], values.shape)))
        for word, share in TYPICAL.items()
    }


def _fit_plots(maps: Maps) -> Iterator[Plot]:
    result = cache(maps.batch.__getitem__)
    for name in () if maps.batch.is_selection else maps.main[:1]:
        for word, place in _typical(maps.values[name], np.asarray(maps.batch.maps["total"])).items():
            section = f"A typical curve: {list(place)}, with a {word} {maps.captions[name]} of {maps.values[name][place]:.3g}"
            yield Plot(
                f"{word}_fit",
                "Its data and fit.",
                partial(lambda at, ax: result(at).plot_fit(ax, marked=False), place),
                section=section,
            )
            yield Plot(
                f"{word}_distribution",
                "Its distribution.",
                partial(lambda at, ax: result(at).plot(ax), place),
                section=section,
            )


def maps_report(
    maps: Maps, title: str, sources: list[str], image: Image | None, folder: Path | None
) -> Report:
    """Describe the maps, which are in ``folder``."""
    batch, figures, lines, warnings = maps.batch, maps.table(), maps.summary(), list(maps.batch.warnings)
    listed = not image and int(np.prod(batch.shape)) <= MOST_LISTED
    if not (listed or image):
        lines.append(f"Over {MOST_LISTED:,} curves are not listed in a table: the maps hold the same.")
    if getattr(batch.job.kernel, "timing_doubt", 0):
        lines.append(ESTIMATED)
    if maps.without_errors:
        lines.append(
            f"{maps.without_errors:,} curves have no standard errors, since over {MOST_DRAWN:,} take long to draw: "
            "--pool gives them."
        )
    where = f"The maps are in {folder}" if folder else "To keep the maps, add --out FOLDER."
    return Report(
        title,
        lines,
        sources,
        "\n".join([*lines, *(f"Warning: {warning}" for warning in warnings), where]),
        lambda: {
            "shape": batch.shape,
            "status": batch.counts(),
            "maps": figures.to_dict("records"),
            "folder": folder,
            "grid": batch.grid,
            "warnings": warnings,
        },
        _methods(maps),
        ("measurements",),
        warnings,
        tables=[Table("summary", lambda: figures, "Maps")] + [Table("curves", batch.to_frame)] * listed,
        plots=[*_map_plots(maps, image), *_fit_plots(maps)] if folder else [],
    )
