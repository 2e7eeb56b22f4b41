import os
import warnings
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

# The tests check machine code, whatever ran before them; test_compiling.py holds the interpreter to it.
os.environ.setdefault("ENTROSIEVE_COMPILE", "always")
matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
NASTY = "=HYPERLINK(1)<img src=x onerror=alert(1)>$x^$"


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def colon(shared):
    """The raw table, the table after logs and per-sample standardisation, and who has a tumor."""
    table = pd.read_csv(shared / "expression" / "colon.csv")
    raw = table.drop(columns="tissue").to_numpy()
    logs = np.log(raw)
    return (
        raw,
        (logs - logs.mean(1, keepdims=True)) / logs.std(1, keepdims=True),
        table.tissue.to_numpy() == "tumor",
    )


@pytest.fixture(scope="session")
def paper():
    """The kernel, distribution and exact data of Eq. 37 to 39."""
    bins = np.arange(1, 51)
    kernel = np.exp(-np.outer(np.arange(1, 101) / 100, bins))
    truth = np.exp(-(np.log(bins / 7) ** 2) / (4 * np.log(2)))
    return kernel, truth / truth.sum(), kernel @ truth / truth.sum()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def run(capsys):
    """Run a command; return its exit status, standard output and standard error."""
    from entrosieve.cli import main

    def command(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return command


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")


@pytest.fixture
def kang(shared):
    import anndata

    with warnings.catch_warnings(action="ignore"):
        return anndata.read_h5ad(shared / "cells" / "kang_pbmc_counts.h5ad")


@pytest.fixture
def files(tmp_path, rng, monkeypatch):
    monkeypatch.chdir(tmp_path)
    time = np.arange(1, 301.0)
    for name, t2 in ("a.csv", 20), ("b.csv", 50):
        pd.DataFrame({"time (ms)": time, "signal": rng.normal(np.exp(-time / t2), 0.002)}).to_csv(
            name, index=False
        )
    table = pd.DataFrame(rng.normal(size=(60, 4)), columns=["w", NASTY, "y", "z"]).assign(
        kind=["sick", "well"] * 30
    )
    table.loc[::2, NASTY] += 4
    table.to_csv("table.csv", index=False)
    table.iloc[:6, 3::-1].to_csv("new.csv", index=False)
    return tmp_path


@pytest.fixture
def interpreted(monkeypatch):
    """Return a function that makes a call without machine code."""
    from entrosieve.cli import warm_up  # noqa: F401  (it imports every entry)
    from entrosieve.compute import jit

    def call(work):
        with monkeypatch.context() as patch:
            patch.setenv(jit.SETTING, "never")
            for entry in jit.ENTRIES:
                patch.setattr(entry, "run", entry._choose)
            return work()

    return call
