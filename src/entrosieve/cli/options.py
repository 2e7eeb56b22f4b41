"""Options that several commands share. Nothing here imports more than the parser."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter


@Parameter(name="*", group="Output")
@dataclass
class Output:
    json: bool = False
    """Print JSON alone on standard output."""
    out: Path | None = None
    """A folder for CSV tables, figures and an HTML report."""


@Parameter(name="*", group="File")
@dataclass
class Spelling:
    sheet: str | None = None
    """The sheet of a workbook."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the file leaves it open."""


@Parameter(name="*", group="Curve")
@dataclass
class CurveOptions:
    kernel: str | None = None
    """One of those that entrosieve kernels lists, or a file with a matrix. Not needed where the file says."""
    columns: str | None = None
    """By name or number, axis first: "time,signal", or "1,2+3" for a real and an imaginary part."""
    curves: Literal["rows", "columns"] | None = None
    """Which way the curves run, where the file leaves it open. In rows, the axis is on top."""
    calibration: float | None = None
    """The volume of one unit of signal, which turns the total into a volume. A GeoSpec file has its own."""
    unit: str | None = None
    """The unit of the axis, such as ms. Times that a file gives in another are converted to it."""
    window: Annotated[tuple[float, float] | None, Parameter(allow_leading_hyphen=True)] = None
    """Fit only this range of the axis."""
    grid: tuple[float, float] | None = None
    """The range of the distribution's grid. The columns of a matrix are spaced evenly over it."""
    bins: int | None = None
    """The bins of the grid."""
    sigma: float | None = None
    """The noise's standard deviation. Estimated by default."""
    total: float | None = None
    """The distribution's mass. Fitted by default."""
    response: Path | None = None
    """lifetime: the file of the instrument's response."""
    detector: int | None = None
    """lifetime: which one, where a .ptu or .sdt file holds several."""
    channel: float | None = None
    """lifetime: the width of a channel, where the axis counts channels."""
    period: float | None = None
    """lifetime: the time between pulses, in the axis' unit; 0 if their light does not overlap. Found by default."""
    shift: float | None = None
    """lifetime: how much later the decay's pulse comes than the response's. Fitted by default."""
    t1: float | None = None
    """spin-echo: the longitudinal relaxation time, in the axis' unit. One second by default."""
    solid: Annotated[bool | None, Parameter(negative="--no-solid")] = None
    """t2: fit a solid's Gaussian decay. By default, where the data call for it."""
    joint: Annotated[bool, Parameter(negative="")] = False
    """dls: fit all the curves as repeats and angles of one sample."""
    angle: float | None = None
    """dls: the scattering angle in degrees."""
    wavelength: float | None = None
    """dls: in nm."""
    temperature: float | None = None
    """dls: in kelvin."""
    viscosity: float | None = None
    """dls: in mPa s."""
    refractive_index: float | None = None
    """dls: of the solvent."""
    particle_index: complex | None = None
    """dls: of the particles, such as 1.59 or 0.2+3.1j, for weighting by volume and number."""
    pulses: tuple[float, float] | None = None
    """diffusion: the pulses' duration and separation in seconds, where the axis is the gradient in T/m."""


@Parameter(name="*", group="Stack")
@dataclass
class StackOptions:
    axis: Path | None = None
    """A file with the axis of a .npy, Zarr or NIfTI stack, whose last dimension runs over it."""
    spacing: float | None = None
    """Or the axis' even step, which is also its first value."""
    mask: Path | None = None
    """A .npy, NIfTI or TIFF file that is not zero for the curves to fit."""
    distributions: Annotated[bool | None, Parameter(negative="--no-distributions")] = None
    """Write every curve's distribution. By default for .npy and Zarr stacks, but not for images."""
    jobs: int | None = None
    """Threads. All cores by default."""
    scheduler: str | None = None
    """The address of a Dask scheduler to run on."""


@Parameter(name="*", group="Table")
@dataclass
class TableOptions:
    label: str | None = None
    """The column, row or annotation that holds the groups or the outcome."""
    labels: Path | None = None
    """A second file that holds them, matched by sample name; or a CLS file."""
    ignore: Annotated[list[str] | None, Parameter(negative="")] = None
    """Columns that are not features, with commas between them."""
    features: Literal["rows", "columns"] | None = None
    """Where the features are, if the labels do not show it."""
    layer: str | None = None
    """The layer of an AnnData file; X or raw for those."""
    log: bool = False
    """Take logarithms first: of 1 + x if there are zeros."""
    standardize: Annotated[bool, Parameter(alias="--standardise")] = False
    """Then give each sample mean 0 and standard deviation 1."""


@Parameter(name="*", group="Test")
@dataclass
class TestOptions:
    degree: int = 4
    """How many scores: 4 by default, and 1 is Wilcoxon's test."""
    strata: Annotated[list[str] | None, Parameter(negative="")] = None
    """The columns of batches or donors to compare within, with commas between them."""
    covariates: Annotated[list[str] | None, Parameter(negative="")] = None
    """The columns of numbers or categories to adjust for, with commas between them."""
    replicates: str | None = None
    """The column of samples or donors, each of which counts once."""
    normalize: Annotated[bool | None, Parameter(negative="--no-normalize")] = None
    """Remove each sample's depth. By default that is done for counts, raw or normalised."""
    logged: Annotated[bool | None, Parameter(negative="--no-logged")] = None
    """Whether the values are log(1 + x). By default that is found from them."""
    log_base: float | None = None
    """The base of the logs that the file holds, for fold changes."""
    jobs: int | None = None
    """Threads. All cores by default."""
    scheduler: str | None = None
    """The address of a Dask scheduler to run on."""
