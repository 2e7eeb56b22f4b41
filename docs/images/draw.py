"""Redraw the manual's pictures: ``python -m docs.images.draw``."""

from pathlib import Path

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_breast_cancer

import entrosieve as es
from benchmarks.phantoms import brain, cells
from entrosieve.plots.features import draw_importances
from entrosieve.plots.maps import draw_map


def save(name, *panels):
    figure, axes = pyplot.subplots(
        1, len(panels), figsize=(5.2 * len(panels), 3.8), layout="constrained", squeeze=False
    )
    for draw, ax in zip(panels, axes[0], strict=True):
        draw(ax)
    figure.savefig(Path(__file__).with_name(f"{name}.png"), dpi=90)


rng = np.random.default_rng(0)
kernel = es.kernels.t2(np.arange(1, 1001) * 0.5, unit="ms")
pools = sum(
    share * np.exp(-0.5 * (np.log(kernel.grid / t2) / width) ** 2)
    for share, t2, width in ((0.2, 8, 0.3), (0.1, 110, 0.4))
)
fit = es.invert(kernel, rng.normal(kernel @ pools, 0.01))
cancer = load_breast_cancer(as_frame=True)
labels = cancer.target_names[cancer.target]
X = rng.normal(size=(200, 500))
X[100:, :4] += [1.4, -1.3, 1.2, 1.1]
X[100:, 4:7] *= [3.5, 0.3, 3]
found = es.screen(X, np.repeat(["control", "treated"], 100))

save("overview", fit.plot, lambda ax: found.plot(ax, top=14))
save("curves", fit.plot_fit, fit.plot)
save("screening", lambda ax: found.plot(ax, top=14), lambda ax: found.plot_comparisons(ax, top=2))
t = np.random.default_rng(1).random((400, 1))
courses = (
    np.hstack([3 * np.sin(np.pi * t), 1.5 * np.sin(4 * np.pi * t), 0 * t]),
    np.hstack([t**0, t**0, 0.3 + 3 * t]),
)
along = es.screen(np.random.default_rng(2).normal(*courses), t[:, 0])
along.plot_comparisons().figure.savefig(Path(__file__).with_name("relations.png"), dpi=90)
mixed = np.r_[rng.gamma(2, size=600), rng.normal(9, 1, 400)]
save(
    "densities",
    es.density(mixed, bounds=(0, None)).plot,
    es.compare(rng.normal(0, 1.6, 300), rng.normal(size=300)).plot,
)
save(
    "classifying",
    lambda ax: draw_importances(ax, es.ComparisonClassifier().fit(cancer.data, labels).explain().head(12)),
)
time, radius = np.arange(1, 49) * 10.0, np.hypot(*np.ogrid[-1:1:60j, -1:1:60j])
fast = (0.18 + 0.12 * np.cos(7 * radius))[..., None]
image = rng.normal(fast * np.exp(-time / 20) + (1 - fast) * np.exp(-time / 90), 0.001)
save(
    "large",
    lambda ax: draw_map(
        ax, es.invert(es.kernels.t2(time), image, mask=radius < 1).share(None, 40), "share below 40 ms"
    ),
)


def compared(name, caption, ends, truth, alone, pooled):
    maps = {"true": truth, "alone": alone, "pooled": pooled}
    save(name, *(lambda ax, k=k: draw_map(ax, maps[k], caption, ends=ends).set_title(k) for k in maps))


head, dish = brain(rng, 100, size=96), cells(rng, 300, size=96)
fits = (
    es.invert(es.kernels.spin_echo(head.time), head.image, mask=head.mask, pool=pool)
    for pool in (False, True)
)
compared(
    "myelin",
    "share below 40 ms",
    (0, 0.22),
    np.where(head.mask, head.share, np.nan),
    *(fit.share(None, 40) for fit in fits),
)
fits = (
    es.invert(es.kernels.lifetime(dish.time, dish.response, period=12.5), dish.image, pool=pool)
    for pool in (False, True)
)
compared("lifetimes", "mean lifetime (ns)", (0.8, 3.7), dish.lifetime, *(fit.mean_lifetime for fit in fits))
