"""Whatever is written comes back exactly, or is refused with the ambiguity."""

import csv
import io

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import entrosieve as es
from entrosieve.compute.names import IDENTIFIER, names_individuals
from entrosieve.files.curves.roles import role_of
from entrosieve.files.text.headers import name_and_unit

AWKWARD = "Phase A|ABS|Mag|fit|rock (dry)|rock (wet)|A/1|A/2|B|x|Z2|SD|T|10²|Total|null|mean|AABB|aabb|a, b|5% w/w|µ 3|it's|a;b"
WORDS = st.sampled_from(AWKWARD.split("|")) | st.from_regex(
    r"[G-Lg-l][A-Za-z0-9 _()/²µ+-]{0,7}[b-e0-9)]", fullmatch=True
)
NAMES = st.lists(
    WORDS.filter(lambda word: word == " ".join(word.split())),
    min_size=2,
    max_size=5,
    unique_by=lambda word: word if word.lower() == "aabb" else word.lower(),
)
DIALECTS = st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", ".")])
SEEDS = st.integers(0, 99)


def saved(folder, rows, dialect, title):
    text = io.StringIO()
    spelt = (
        [f"{cell:.5f}".replace(".", dialect[1]) if isinstance(cell, float) else cell for cell in row]
        for row in rows
    )
    csv.writer(text, delimiter=dialect[0]).writerows(spelt)
    (folder / "file.csv").write_text("Second run\n" * title + text.getvalue(), "utf-8", newline="")
    return folder / "file.csv"


@settings(max_examples=150)
@given(
    NAMES,
    DIALECTS,
    st.sampled_from(["columns", "rows", "stacked"]),
    st.booleans(),
    st.sampled_from([0, 0.01]),
    SEEDS,
)
def test_curves(tmp_path_factory, names, dialect, layout, title, noise, seed):
    names = [name for name in names if role_of(name_and_unit(name)[0]) not in ("real", "imaginary")] + [
        "last",
        "very last",
    ]
    rng, time = np.random.default_rng(seed), np.arange(1, 21) * 0.75
    curves = rng.normal(np.exp(-time / rng.uniform(2, 20, (len(names), 1))), noise).round(5)
    rows = [["time (ms)", *names], *np.c_[time, curves.T].tolist()]
    rows = {
        "columns": rows,
        "stacked": rows + rows[1:],
        "rows": [["sample", *time.tolist()], *([n, *c] for n, c in zip(names, curves.tolist(), strict=True))],
    }
    path = saved(tmp_path_factory.mktemp("curves"), rows[layout], dialect, title)
    try:
        found = es.read(path, kernel="t2")
    except ValueError as error:
        asked = str(error)
        found = es.read(path, kernel="t2", curves="rows")
    else:
        asked = ""
    assert ("--curves rows" in asked) == (layout == "rows")
    copies = 1 + (layout == "stacked")
    assert [curve.name.partition(" sweep")[0] for curve in found.curves] == np.repeat(names, copies).tolist()
    np.testing.assert_allclose(
        [curve.data for curve in found.curves], curves.repeat(copies, axis=0), atol=1e-12
    )
    np.testing.assert_allclose([curve.axis for curve in found.curves], [time] * len(found.curves))


@settings(max_examples=150)
@given(NAMES, NAMES, DIALECTS, st.booleans(), st.booleans(), st.booleans(), SEEDS)
def test_tables(tmp_path_factory, features, groups, dialect, turned, title, label_first, seed):
    features = [name for name in features if not (names_individuals(name) or IDENTIFIER.fullmatch(name))] + [
        "last"
    ]
    labels = np.repeat(groups, 4).tolist()
    values = np.random.default_rng(seed).normal(size=(len(labels), len(features))).round(5)
    columns = [["sample", *(f"s {k}" for k in range(len(labels)))], ["arm", *labels]]
    columns += [[name, *column] for name, column in zip(features, values.T.tolist(), strict=True)]
    rows = columns if turned else list(zip(*columns[label_first:], strict=True))
    found = es.read(saved(tmp_path_factory.mktemp("tables"), rows, dialect, title), label="arm")
    assert (list(found.features), list(found.labels)) == (features, labels)
    np.testing.assert_allclose(found.X, values, atol=1e-12)
