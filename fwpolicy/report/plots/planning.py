"""What a study of another size can be expected to give."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from fwpolicy.problem.criteria import GAIN
from fwpolicy.report.plots.canvas import BLUE, INK, PALE, add_legend, label, panels
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.wording import describe, factor

_POINTS = 13
_CHARACTERS = 44  # of tick labels, under one panel


def plan(result: ResultRecord, rows: int | Sequence[int] | None = None) -> Figure:
    """The share treated and the gain against the number of rows, as `Result.plan` gives them."""
    asked, own = result.plan(rows), result.facts.rows
    ends = min(asked.rows.min(), own), max(asked.rows.max(), own)
    curve = result.plan(np.union1d(np.geomspace(*ends, _POINTS).round(), asked.rows).tolist())
    ticks = np.unique(asked.rows)
    ticks = ticks[:: 1 + len(ticks) * len(f"{ticks[-1]:,} ") // _CHARACTERS]
    figure, every = panels(2, 3.2)
    drawn = [
        ("share_treated", 1, result.share_treated, "Share treated"),
        (GAIN, factor(result, GAIN), result.gain.estimate, describe(result, GAIN)),
    ]
    for axes, (name, scale, now, words) in zip(every, drawn, strict=True):
        lower, upper = (scale * curve[f"{name}_{side}"] for side in ("lower", "upper"))
        band = f"One-sided {100 * result.confidence:g}% bounds"
        axes.fill_between(curve.rows, lower, upper, color=PALE, label=band)
        axes.plot(curve.rows, scale * curve[name], color=BLUE, lw=2.2, label="Expected")
        axes.plot(asked.rows, scale * asked[name], "o", color=BLUE, ms=4)
        axes.plot(own, scale * now, "o", color=INK, mfc="white", label="This study")
        axes.set_xscale("log")
        axes.set_xticks(ticks, [f"{size:,}" for size in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_ylim(bottom=min(0, lower.min()))
        label(axes, "Rows in a new study", words)
    every[0].yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(figure)
    return figure
