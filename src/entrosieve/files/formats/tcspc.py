"""Lifetime images of PicoQuant (.ptu) and Becker & Hickl (.sdt), and their maps as TIFF."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...compute.arrays import Array
from ...compute.damage import decoding
from ...compute.extras import require
from ..records import Image

MOST_CHANNELS = 512  # of a pixel's histogram; finer ones are summed in equal groups
MOST_PIXELS = 2**23


def _save(micrometres: float, values: Array, stem: Path) -> Path:
    """Write what ImageJ opens, with any further axis as pages."""
    values = np.asarray(values, np.float32)
    scale = {"resolution": (1 / micrometres,) * 2, "metadata": {"unit": "um"}} if micrometres > 0 else {}
    require("tifffile", "flim").imwrite(
        path := Path(f"{stem}.tif"),
        np.atleast_2d(values) if values.ndim < 3 else np.moveaxis(values, -1, 0),
        imagej=True,
        **scale,
    )
    return path


def tiff_mask(path: Path) -> Array:
    tifffile = require("tifffile", "flim")
    with decoding("TIFF"):
        return tifffile.imread(path)


def _chosen(numbers: list[int], detector: int | None) -> int:
    """Return the place of one detector among those that saw light. Each has its own response, so none are added up."""
    if not numbers:
        raise ValueError("it holds no photons")
    if (detector is None and len(numbers) > 1) or detector not in (None, *numbers):
        raise ValueError(
            f"it holds the photons of detector{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}: choose one with --detector"
        )
    return numbers[0] if detector is None else detector


def _image(
    title: str, counts: Array, channel: float, period: float, micrometres: float, notes: list[str]
) -> Image:
    """The times are in seconds."""
    if not 0 < channel < np.inf:
        raise ValueError("it does not give the width of its channels")
    settings = {"period": 1e9 * period} if 0 < period < np.inf else {}
    notes += [f"a period of {value:.4g} ns" for value in settings.values()]
    axis = 1e9 * channel * np.arange(counts.shape[-1])
    return Image(
        title,
        counts.squeeze(),
        axis,
        "ns",
        partial(_save, micrometres),
        "lifetime",
        settings,
        notes=tuple(notes),
    )


def _pixels(stream: Any, place: int, channels: int, step: int) -> Array:
    """Sum the frames, and the channels in groups. The library stops at the last photon, which may be before the period's end."""
    part = slice(0, min(channels // step * step, stream.number_bins), step)
    counts = stream.decode_image((..., part), frame=-1, channel=place, dtype=np.uint32)
    missing = channels // step - counts.shape[-1]
    return np.pad(counts, [(0, 0)] * (counts.ndim - 1) + [(0, missing)]) if missing else counts


def picoquant(path: Path, detector: int | None) -> Image:
    ptufile = require("ptufile", "flim")
    logging.getLogger("ptufile").setLevel(logging.CRITICAL)  # it remarks on the tags of most real files
    with path.open("rb") as file:
        with decoding("PicoQuant PTU"):
            stream = ptufile.PtuFile(file)
            if path.stat().st_size < stream.record_offset + 4 * stream.number_records:
                raise EOFError("it ends before its last photon")
            sizes = stream.sizes
        if not stream.is_t3:
            raise ValueError("it was recorded in T2 mode, which does not time photons from their pulses")
        if (pixels := sizes.get("X", 1) * sizes.get("Y", 1)) > MOST_PIXELS:
            raise ValueError(f"its {pixels:,} pixels are past the limit of {MOST_PIXELS:,}")
        active = [int(k) + 1 for k in stream.active_channels]
        place, channels = (
            _chosen(active, detector) - active[0],
            min(stream.number_bins_in_period, stream.number_bins_max),
        )
        step = -(-channels // MOST_CHANNELS) if stream.is_image else 1
        with decoding("PicoQuant PTU"):
            counts = (
                _pixels(stream, place, channels, step)
                if stream.is_image
                else stream.decode_histogram(dtime=0)[place]
            )
        notes = [f"{sizes['T']} frames summed"] if stream.is_image and sizes["T"] > 1 else []
        notes += [f"channels summed in groups of {step}"] * (step > 1)
        channel, pixel = step * stream.tcspc_resolution, float(stream.tags.get("ImgHdr_PixResol", 0))
        return _image("PicoQuant PTU", counts, channel, stream.global_resolution, pixel, notes)


def becker_hickl(path: Path, detector: int | None) -> Image:
    sdtfile = require("sdtfile", "flim")
    with path.open("rb") as file, decoding("Becker & Hickl SDT"), sdtfile.SdtFile(file) as stream:
        # A data set with routing has its detectors along the first of four axes.
        sets = [
            (counts, times, stream.measure_info[header["meas_desc_block_no"]])
            for data, times, header in zip(stream.data, stream.times, stream.block_headers, strict=True)
            for counts in (data.reshape(-1, *data.shape[-3:]) if data.ndim > 3 else [data])
        ]
    counts, times, info = sets[
        _chosen([k for k, (counts, *_) in enumerate(sets, 1) if counts.any()], detector) - 1
    ]
    rate = float(np.ravel(info["StopInfo"]["max_sync_rate"])[0]) if "StopInfo" in info.dtype.names else 0.0
    channel = float(times[1] - times[0]) if len(times) > 1 else 0.0
    return _image("Becker & Hickl SDT", counts, channel, 1 / rate if rate > 0 else 0.0, 0.0, [])
