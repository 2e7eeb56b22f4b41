"""An output folder holds one whole run, and costs its owner nothing."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from benchmarks.batches import two_pools
from entrosieve.reports import report

DENSITY = "density", "table.csv", "--column", "w", "--out"
STACK = "select", "stack.npy", "--kernel", "t2", "--spacing", "10", "--out"


def contents(folder="."):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in Path(folder).rglob("*")
    }


@pytest.mark.parametrize(
    "spelling", ["density.csv", "./sub/../density.csv", "soft.csv", "hard.csv", "mirror/density.csv"]
)
def test_no_output_lands_on_an_input(spelling, run, files):
    os.rename("table.csv", "density.csv")
    os.mkdir("sub")
    os.symlink("density.csv", "soft.csv")
    os.link("density.csv", "hard.csv")
    os.symlink(files, "mirror")
    before = contents()
    status, _, err = run("density", spelling, "--column", "w", "--out", ".")
    assert (status, "density.csv is an input" in err, contents()) == (1, True, before)


def test_a_second_run_replaces_the_first_and_nothing_else(run, files):
    np.save("stack.npy", two_pools(6)[0])
    assert run(*STACK, "out")[0] == run(*STACK, "out")[0] == 0
    Path("out/notes.txt").write_text("mine")
    Path("out/summary.csv").write_text("edited")
    assert run(*DENSITY, "out")[0] == run(*DENSITY, "fresh")[0] == 0
    assert set(contents("out")) == {*contents("fresh"), "notes.txt", "summary.csv"}
    assert Path("out/summary.csv").read_text() == "edited"


def test_an_earlier_output_that_is_now_an_input_stays(run, files):
    run(*DENSITY, "out")
    before = Path("out/density.csv").read_bytes()
    assert run("compare", "table.csv", "out/density.csv", "--column", "1", "--out", "out")[0] == 0
    assert (Path("out/density.csv").read_bytes(), Path("out/quantiles.csv").exists()) == (before, False)


@pytest.mark.parametrize("name", ["quantiles.csv", "report.html", "density.png/inner.txt"])
def test_a_file_that_is_not_ours_is_never_replaced(name, run, files):
    (mine := Path("out", name)).parent.mkdir(parents=True)
    mine.write_text("mine")
    before = contents()
    status, _, err = run(*DENSITY, "out")
    assert (status, name in err, contents()) == (1, True, before)


def test_a_manifest_cannot_reach_outside_its_folder(run, files):
    run(*DENSITY, "out")
    os.rename("out/density.csv", "kept.csv")
    os.symlink("..", "out/up")
    digest = json.loads(Path("out/.entrosieve.json").read_text())["files"]["density.csv"]
    listed = json.loads(Path("out/.entrosieve.json").read_text())["files"]
    listed |= dict.fromkeys(["../kept.csv", "up/kept.csv", str(files / "kept.csv")], digest)
    Path("out/.entrosieve.json").write_text(json.dumps({"files": listed}))
    assert (run(*DENSITY, "out")[0], Path("kept.csv").exists()) == (0, True)


def test_ctrl_c_while_writing_leaves_the_earlier_run(run, files, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    run(*DENSITY, "out")
    before = contents()
    monkeypatch.setattr(report, "_render", interrupt)
    for folder in "out", "new/deeper":
        try:
            status = run("screen", "table.csv", "--out", folder)[0]
        except SystemExit as stop:
            status = stop.code
        assert (status, contents()) == (130, before)


COMMAND = "from entrosieve.cli import main; sys.exit(main('invert stack.npy --kernel t2 --spacing 10 --out out'.split()))"
LIBRARY = "import numpy as np, entrosieve as es; es.invert(es.kernels.t2(np.arange(1, 49)), np.load('stack.npy'), out='m.zarr')"


@pytest.mark.parametrize(
    ("code", "number", "status"),
    [
        (COMMAND, signal.SIGINT, 130),
        (COMMAND, signal.SIGTERM, -signal.SIGTERM),
        (LIBRARY, signal.SIGTERM, -signal.SIGTERM),
    ],
    ids=["ctrl-c", "sigterm", "sigterm in a script"],
)
def test_a_signal_leaves_no_scratch(code, number, status, tmp_path):
    np.save(tmp_path / "stack.npy", np.tile(two_pools(1000)[0], (200, 1)))
    start = "import signal, sys; signal.signal(2, signal.default_int_handler); "
    with subprocess.Popen([sys.executable, "-c", start + code], cwd=tmp_path) as process:
        while process.poll() is None and not list(tmp_path.rglob("status*")):
            time.sleep(0.05)
        time.sleep(1)
        process.send_signal(number)
    assert (process.returncode, os.listdir(tmp_path)) == (status, ["stack.npy"])


def test_an_empty_folder_among_the_maps_and_a_kept_input_do_not_block_the_next_run(run, files):
    np.save("stack.npy", two_pools(6)[0])
    run(*STACK, "out")
    os.mkdir("out/maps/mine")
    assert (run(*STACK, "out")[0], Path("out/maps/mine").is_dir(), Path("out/maps/total.npy").is_file()) == (
        0,
        True,
        True,
    )
    assert (
        run("density", "out/curves.csv", "--column", "total", "--out", "out")[0] == run(*STACK, "out")[0] == 0
    )
