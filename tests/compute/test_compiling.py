"""The interpreter and machine code give one answer, and the cache never gives an old one."""

import dis
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse, stats

import entrosieve as es
from benchmarks.batches import KERNEL, TIME, two_pools
from benchmarks.decays import decay
from entrosieve.compute import jit
from entrosieve.compute.cache import PACKAGE, is_cached


def _table(rows, seed=0):
    """Return columns with and without ties, zeros, signs, gaps and infinities."""
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [rng.normal(size=(rows, 3)), rng.poisson([0.01, 0.1, 1, 9], (rows, 4)), np.ones((rows, 3))]
    )
    X[: rows // 3, [0, 4, 5]] += 1
    X[:, 2] *= rng.random(rows) < 0.3
    X[rng.random(rows) < 0.2, 1], X[:, 8], X[:2, 9] = np.nan, np.nan, (np.inf, -np.inf)
    return X


def _tests(found):
    return np.r_[
        found.log10_pvalue.ravel(), found.components.ravel(), np.ravel(getattr(found, "log2_fold_change", 0))
    ]


@pytest.mark.parametrize("rows", [6, 13, 24, 26, 127, 130, 3000])  # on both sides of the sort's three ways
@pytest.mark.parametrize("groups", [2, 3])
@pytest.mark.parametrize("strata", [1, 2])
def test_screening(rows, groups, strata, interpreted):
    X, y, batch = _table(rows), np.arange(rows) * groups // rows, np.arange(rows) % strata
    for job in (
        lambda: es.screen(X, y, strata=batch, basis=["legendre", "hermite"][rows % 2]),
        lambda: es.markers(sparse.csr_array(X), y, strata=batch),
        lambda: es.markers(sparse.csc_array(X), y, 1, strata=batch),
    ):
        np.testing.assert_allclose(_tests(interpreted(job)), _tests(job()), rtol=1e-7, atol=1e-9)


def _photons():
    time = np.arange(300) * 0.1
    pulse = stats.norm(2, 0.2).pdf(time)
    counts = np.random.default_rng(0).poisson(np.convolve(pulse, 500 * np.exp(-time / 3))[:300] + 2)
    return es.invert(es.kernels.lifetime(time, pulse), counts).distribution


def _map():
    kernel = es.kernels.t1_t2(np.geomspace(1, 3000, 8), TIME, grid=10)
    data = kernel @ np.outer(*stats.norm([[6], [4]], 1).pdf(np.arange(10)))
    return es.invert(kernel, np.random.default_rng(0).normal(data, 0.01)).distribution


SAMPLE = np.random.default_rng(0).gamma(2, size=120_000)
JOBS = {
    "invert": lambda: np.r_[tuple(es.invert(d.matrix, d.data).distribution for d in map(decay, range(8)))],
    "bands": lambda: es.invert(KERNEL, two_pools(1)[0][0]).interval(),
    "select": lambda: np.r_[tuple(es.select(d.matrix, d.data).distribution for d in map(decay, range(8)))],
    "select at other q": lambda: [es.select(KERNEL, two_pools(3)[0], q=q).distribution for q in (0.7, 1)],
    "no signal": lambda: es.invert(KERNEL, [np.zeros(48), -np.ones(48), np.ones(48)], 0.1).distribution,
    "photons": _photons,
    "map": _map,
    "density": lambda: [es.density(SAMPLE[:n]).pdf([0.5, 2, 7]) for n in (20, 500, None)],
    "compare": lambda: [
        es.compare(SAMPLE[:80], other).pvalue for other in (SAMPLE[80:99].round(), stats.gamma(2))
    ],
    "scores": lambda: es.ScoreTransformer().fit(_table(50)[:, :9]).transform(_table(40, 1)[:, :9]),
    "maxent": lambda: [
        es.maxent(np.arange(6), 4, **o).distribution for o in ({}, {"q": 0.3}, {"entropy": "log"})
    ],
}


@pytest.mark.parametrize("name", JOBS)
def test_the_other_loops(name, interpreted):
    expected = np.array(JOBS[name]())
    np.testing.assert_allclose(interpreted(JOBS[name]), expected, rtol=0, atol=1e-5 * np.nanmax(expected))


def test_the_command_compiles_every_entry(run):
    assert run("compile")[0] == 0
    assert [entry.source.name for entry in jit.ENTRIES if not is_cached(entry.source.name)] == []


def _python(code, **environment):
    clean = {
        name: value for name, value in os.environ.items() if name not in (jit.SETTING, "NUMBA_CACHE_DIR")
    }
    start = "import sys, numpy as np, entrosieve as es; from entrosieve.compute import jit; "
    return subprocess.check_output(
        [sys.executable, "-c", start + code], env=clean | environment, text=True
    ).split()


SCORE = "print(es.rank_scores([1, 2])[1, 0], 'numba' in sys.modules)"


def test_a_small_job_is_interpreted_until_that_has_cost_as_much_as_compiling(tmp_path):
    place = {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert _python(SCORE, **place) == ["1.0", "False"]
    (spent,) = tmp_path.rglob("*.seconds")
    assert 0 < float(spent.read_text()) < 1
    spent.write_text("60")
    assert _python(SCORE, **place) == ["1.0", "True"]
    spent.unlink()
    assert _python(SCORE, **place) == ["1.0", "True"]
    for saved in tmp_path.rglob("*.nb[ic]"):
        saved.write_bytes(saved.read_bytes()[:30])
    assert _python(SCORE, **place) == ["1.0", "True"]


def test_the_cost_of_compiling_counts_instructions():
    from entrosieve.compute.linalg import dot
    from entrosieve.compute.sources import code_size

    assert code_size(dot.source) == len(list(dis.get_instructions(dot.source.function)))


def test_a_loop_that_is_given_up_starts_again_compiled(tmp_path):
    code = """jit.START_SECONDS, jit.SECONDS_AN_INSTRUCTION, jit.GLIMPSE = 0.02, 0, 0.001
from entrosieve.densities.density.histogram import histogram
print(histogram(np.random.default_rng(0).normal(size=10**6))[1].sum(), 'numba' in sys.modules)"""
    assert _python(code, NUMBA_CACHE_DIR=str(tmp_path)) == ["1000000.0", "True"]


def test_an_upgrade_runs_the_new_code(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "entrosieve", ignore=shutil.ignore_patterns("__pycache__"))
    place = {"PYTHONPATH": str(tmp_path), jit.SETTING: "always"}
    job = "import numpy as np; from entrosieve.scores.learnt import learn; print(learn(np.eye(2), 1, 0).scores.max().round(9))"
    assert _python(job, **place) == ["1.0"]
    callee = tmp_path / "entrosieve/scores/orthonormal.py"  # which is not the entry's own file
    callee.write_text(callee.read_text().replace("1.0 if unit else", "2.0 if unit else"))
    assert _python(job, **place) == ["2.0"]
    assert len(list(tmp_path.glob("entrosieve/__pycache__/entrosieve-*"))) == 1


def test_no_cache_folder(tmp_path):
    (tmp_path / "file").touch()
    assert _python(SCORE, NUMBA_CACHE_DIR=str(tmp_path / "file"), **{jit.SETTING: "always"}) == [
        "1.0",
        "True",
    ]


def test_ctrl_c_is_always_an_exception():
    table = subprocess.check_output(
        [sys.executable, "-m", "benchmarks.interrupts", "15"], cwd=Path(__file__).parents[2], text=True
    )
    endings = [line.split("|")[2].strip() for line in table.partition("|---|---|\n")[2].splitlines()]
    assert (len(endings) > 15, set(endings)) == (True, {"15 KeyboardInterrupt"})


def test_ctrl_c_while_compiling(tmp_path):
    code = """import os, signal, threading
signal.signal(2, signal.default_int_handler)
from entrosieve.compute import compiler
es.rank_scores
for delay in 0.05, 0.3:
    try:
        threading.Timer(delay, os.kill, (os.getpid(), 2)).start()
        es.compare([1, 2, 3], [2, 5])
    except KeyboardInterrupt:
        print('interrupted')
"""
    found = _python(code + SCORE, NUMBA_CACHE_DIR=str(tmp_path), **{jit.SETTING: "always"})
    assert found == ["interrupted", "interrupted", "1.0", "True"]


def test_a_long_wait_is_shown_on_a_terminal(capsys, monkeypatch):
    import time

    from entrosieve.compute import progress

    monkeypatch.setattr(progress, "_is_watched", lambda: True)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with progress.waiting("Quick"):
        pass
    monkeypatch.setattr(progress, "PATIENCE", 0.0)
    with progress.waiting("Outer"), progress.waiting("Slow"):
        time.sleep(1)
    shown = capsys.readouterr().err
    assert ("Slow" in shown, "Quick" in shown) == (True, False)
