"""Every example of the README and the manual runs as printed."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from entrosieve.cli import main

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(page.read_text("utf-8"))
]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert main(["demo", "--out", str(folder)]) == 0
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, demo, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path / "entrosieve-demo")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        for line in code.splitlines():
            if language == "sh" and line.startswith("entrosieve "):
                assert main(shlex.split(line)[1:]) == 0


def test_the_kernel_that_the_manual_of_0_1_showed():
    import numpy as np

    import entrosieve as es
    from entrosieve.kernels.base import Kernel, Scale, log_grid, measured_axis

    axis, used = measured_axis(np.arange(1.0, 200), "time", None)
    widths = log_grid(None, axis[used].min(), axis[used].max(), axis.size)
    matrix = np.exp(-np.square(axis[:, None] / widths))
    kernel = Kernel("gaussian", (matrix,), (Scale(axis, "time"),), (Scale(widths, "T2*", "", True),), used)
    assert es.invert(kernel, np.exp(-np.square(axis / 30)), sigma=0.01).log_mean == pytest.approx(
        30, rel=0.02
    )
