"""``entrosieve demo``."""

from pathlib import Path
from typing import Any

from .delivery import reporting
from .options import Output


@reporting(Path("entrosieve-demo"))
def demo(*, output: Output | None = None) -> Any:
    """Run the example of the 2001 paper, and screen a real table. Needs no download.

    Example: entrosieve demo --out entrosieve-demo
    """
    from ..reports.demo import demo_report

    return demo_report()
