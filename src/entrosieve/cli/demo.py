"""``entrosieve demo``."""

from pathlib import Path

from .delivery import deliver
from .options import Output


def demo(*, output: Output | None = None) -> int:
    """Run the example of the 2001 paper, and screen a real table. Needs no download.

    Example: entrosieve demo --out entrosieve-demo
    """
    from ..reports.demo import demo_report

    output = output or Output()
    return deliver(demo_report(), Output(output.json, output.out or Path("entrosieve-demo")))
