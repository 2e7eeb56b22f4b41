"""A report's parts, and the folder that holds them."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from .. import __version__
from ..compute.progress import with_progress
from ..files.write import write_csv
from .page_tables import Table, shown

PAPERS = {
    "measurements": "L. Rebollo-Neira and A. Plastino, Nonextensive maximum-entropy-based formalism for data subset "
    "selection, Phys. Rev. E 65, 011113 (2001), doi:10.1103/PhysRevE.65.011113",
    "samples": "S. Mukhopadhyay, E. Parzen and S. N. Lahiri, From data to constraints, AIP Conf. Proc. 1443, 32 (2012), "
    "doi:10.1063/1.3703617",
}


class Plot(NamedTuple):
    """``draw`` takes Matplotlib axes. The size is in inches, and ``section`` groups the plots of one curve."""

    name: str
    caption: str
    draw: Callable[[Any], Any]
    size: tuple[float, float] = (6.4, 4.0)
    section: str = ""


@dataclass
class Report:
    """What a command found: in words, for the terminal, as JSON, and for the page."""

    title: str
    findings: list[str]
    sources: list[str]
    text: str
    data: Callable[[], dict[str, Any]]
    methods: str
    papers: tuple[str, ...]
    warnings: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)

    def write(self, folder: Path, command: str) -> Path:
        """Write the tables, the figures and the page; return the page."""
        from jinja2 import Environment, PackageLoader, StrictUndefined

        tables = []
        for table in self.tables:
            frame = table.make()
            write_csv(frame, folder / f"{table.name}.csv")
            if table.caption and len(frame):
                tables.append(shown(table, frame))
        sections: dict[str, list[tuple[Plot, str]]] = {}
        for plot in with_progress(self.plots, len(self.plots), "Drawing"):
            sections.setdefault(plot.section, []).append((plot, _render(plot, folder)))
        template = Environment(
            loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
        ).get_template("report.html")
        papers = [PAPERS[name] for name in self.papers]
        page = template.render(
            report=self, tables=tables, sections=sections, papers=papers, version=__version__, command=command
        )
        (folder / "report.html").write_text(page, encoding="utf-8")
        return folder / "report.html"


def _render(plot: Plot, folder: Path) -> str:
    """Save a plot for the screen and, unless it is one of many, for print; return the image as text."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    image = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure = Figure(figsize=plot.size, layout="constrained")
        plot.draw(figure.add_subplot())
        figure.savefig(image, format="png", dpi=110 if plot.section else 200)
        if not plot.section:
            figure.set_layout_engine("none")
            figure.savefig(folder / f"{plot.name}.pdf", dpi=300)
    (folder / f"{plot.name}.png").write_bytes(image.getvalue())
    return base64.b64encode(image.getvalue()).decode()
