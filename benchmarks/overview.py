"""One table and one picture of all the ratios that the page's sections hold."""

import json
import re
from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

MEASURES = {
    "speed": "Speed: the fastest peer's time over ours",
    "accuracy": "Accuracy: the best peer's error over ours",
}
WIN, LOSS = "#1f6f9f", "#c8501e"


def jobs_of(sections):
    """Return for each measure and job its section, its peers and its ratios."""
    jobs = {measure: defaultdict(lambda: ([], [], [])) for measure in MEASURES}
    for title, body in sections.items():
        for comment in re.findall(r"^<!-- (\[.*\]) -->$", body, re.M):
            for measure, job, *found in json.loads(comment):
                for values, value in zip(jobs[measure][job], (title, *found), strict=True):
                    values.append(value)
    return jobs


def _shown(ratio):
    return f"**{ratio:.2f}**" if ratio < 0.995 else f"{ratio:.3g}"


def table_of(jobs):
    lines = ["| Job | Measure | Best peer | Cases | Worst | Median | Best |", "|---" * 7 + "|"]
    for measure, found in jobs.items():
        for job, (titles, peers, ratios) in found.items():
            anchor = re.sub(r"[^\w ]", "", titles[0].lower()).replace(" ", "-")
            figures = map(_shown, np.quantile(ratios, [0, 0.5, 1]))
            cells = (
                f"[{job}](#{anchor})",
                measure,
                "; ".join(dict.fromkeys(peers)),
                str(len(ratios)),
                *figures,
            )
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def draw(jobs, path):
    heights = [len(found) + 1 for found in jobs.values()]
    figure = Figure((9, 0.21 * sum(heights) + 1.2), layout="constrained")
    panels = figure.subplots(len(jobs), height_ratios=heights, sharex=True)
    for ax, (measure, found) in zip(panels, jobs.items(), strict=True):
        for row, (_, _, ratios) in enumerate(found.values()):
            ax.scatter(
                ratios, [row] * len(ratios), 22, [LOSS if r < 0.995 else WIN for r in ratios], alpha=0.6, lw=0
            )
        ax.axvline(1, color="0.2", lw=0.8)
        ax.set_yticks(range(len(found)), [job.replace("`", "") for job in found], fontsize=8.5)
        ax.set(xscale="log", ylim=(len(found) - 0.3, -0.7))
        ax.set_title(MEASURES[measure], loc="left", fontsize=10)
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ax.tick_params(labelbottom=True)
        ax.grid(color="0.92")
        ax.set_axisbelow(True)
        ax.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel("Each dot is one case. Right of the line, entrosieve is better")
    figure.savefig(path, dpi=100)
