"""Ctrl-C at random moments of every public function: each must end in a ``KeyboardInterrupt``."""

import os
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse, stats

import entrosieve as es

from .harness import clock, table


def calls(folder):
    rng, axis = np.random.default_rng(0), np.arange(1, 201) * 2.0
    kernel, curves = es.kernels.t2(axis), rng.normal(np.exp(-axis / 30), 0.01, (900, 200))
    X, y = rng.poisson(1.0, (600, 1000)), np.arange(600) % 3
    cells, x = sparse.csr_array(X), rng.normal(size=500)
    pd.DataFrame(X[:100, :20]).add_prefix("g").assign(kind=y[:100]).to_csv(folder / "table.csv")
    selection = es.select(kernel, curves[0])
    selection.save(folder / "saved.npz")
    return {
        "invert": lambda: es.invert(kernel, curves[0]),
        "invert, with peaks": lambda: es.invert(kernel, curves[0]).peaks(),
        "invert, a stack": lambda: es.invert(kernel, curves),
        "select": lambda: es.select(kernel, curves[0]),
        "select, a stack": lambda: es.select(kernel, curves),
        "select_jointly": lambda: es.select_jointly(kernel, curves),
        "plan": lambda: es.plan(kernel, 4),
        "kernels": lambda: es.kernels.lifetime(axis, np.exp(-axis / 4)),
        "save and load": lambda: (selection.save(folder / "saved.npz"), es.load(folder / "saved.npz")),
        "screen": lambda: es.screen(X, y),
        "markers": lambda: es.markers(cells, y),
        "compare": lambda: (es.compare(x[:200], x[200:]), es.compare(x, stats.norm())),
        "density": lambda: es.density(x),
        "maxent": lambda: es.maxent(np.arange(1, 7), 4.5),
        "ranks": lambda: (
            es.rank_scores(x),
            es.mid_ranks(x),
            es.mid_quantile(x, 0.5),
            es.mid_distribution(x, 0),
        ),
        "estimators": lambda: es.ComparisonClassifier().fit(X[:90, :9], y[:90]).predict(X[:, :9]),
        "transformers": lambda: (
            es.ScoreTransformer().fit_transform(X[:, :9]),
            es.ScoreSelector().fit(X[:, :9], y),
        ),
        "read": lambda: es.read(folder / "table.csv", label="kind"),
    }


def outcomes(call, trials):
    """Count how the interrupts end: by the exception's name, or as "lost"."""
    call()
    rng, span, counts = np.random.default_rng(0), min(clock(call)[1], 0.03) + 0.002, Counter()
    for _ in range(trials):
        go, sent = threading.Lock(), []

        def send(go=go, sent=sent):
            with go:
                time.sleep(span * rng.random())
                os.kill(os.getpid(), signal.SIGINT)
                sent.append(time.monotonic())

        go.acquire()
        (sender := threading.Thread(target=send)).start()
        try:
            go.release()
            while not sent or time.monotonic() < sent[0] + 1:
                call()
            counts["lost"] += 1
        except BaseException as error:
            counts[type(error).__name__] += 1
        sender.join()
    return counts


def rows(trials):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder:
        for name, call in calls(Path(folder)).items():
            yield (
                name,
                ", ".join(f"{count} {ending}" for ending, count in outcomes(call, trials).most_common()),
            )


if __name__ == "__main__":
    table(
        "Interrupts",
        "Ctrl-C at a random moment of a loop of calls, and how each ended.",
        ("Function", "Endings"),
        rows(int(sys.argv[1]) if sys.argv[1:] else 200),
    )
