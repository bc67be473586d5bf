"""The policy's bounds against the strength of a hidden confounder."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from fwpolicy.report.plots.canvas import (
    BLUE,
    GREY,
    INK,
    PALE,
    RED,
    add_legend,
    blank,
    label,
    name_rows,
    panels,
)
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.wording import describe, factor

_TICKS = np.array([1, 1.5, 2, 3, 5, 10, 20, 50, 100])


def confounding(result: ResultRecord) -> Figure:
    """The bounds by odds ratio, beside the strongest recorded covariates."""
    if (found := result.sensitivity) is None:
        return blank("There are no bounds under hidden confounding to show for this result.")
    figure, every = panels(len(found.bounds) + bool(found.strengths), 3.4)
    band = f"One-sided {100 * result.confidence:g}% bounds"
    for axes, (name, bounds) in zip(every, found.bounds.items(), strict=False):
        scale = factor(result, name)
        axes.fill_between(found.ratios, *bounds.T * scale, color=PALE, label=band)
        axes.plot(found.ratios, bounds * scale, color=BLUE, lw=1.2)
        axes.axhline(0, color=GREY, lw=0.8)
        if name in result.limits:
            axes.axhline(result.limits[name].maximum * scale, color=RED, ls="--", label="The limit")
        if (strongest := max(found.strengths.values(), default=np.inf)) <= found.ratios[-1]:
            axes.axvline(strongest, color=GREY, ls=":", label="The strongest covariate")
        _odds_axis(axes, result, found.ratios[-1])
        label(axes, "Odds ratio of a hidden confounder", describe(result, name))
    if found.strengths:
        axes, strengths = every[-1], list(found.strengths.values())
        axes.hlines(range(len(strengths)), 1, strengths, color=GREY, lw=0.8)
        axes.plot(strengths, range(len(strengths)), "o", color=BLUE)
        name_rows(axes, list(found.strengths), 18)
        _odds_axis(axes, result, max(found.ratios[-1], 1.1 * strengths[0]))
        label(axes, "Odds ratio of a recorded covariate")
    add_legend(figure, 4)
    return figure


def _odds_axis(axes: Axes, result: ResultRecord, end: float) -> None:
    ticks = _TICKS[end >= _TICKS]
    ticks = ticks if len(ticks) < 7 else ticks[ticks % 1.5 > 0]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlim(0.97, end)
    if result.robustness is not None and result.robustness <= end:
        axes.axvline(result.robustness, color=INK, lw=1.2, label="Certified up to here")
