"""The paper's Figures 1 and 2, and regret against the number of rows."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.no_harm.default import DEFAULT
from experiments.no_harm.outcomes import REWARDS
from experiments.no_harm.published import LIMITS, TOTALS, published
from experiments.no_harm.recipe import METHODS
from experiments.poster.bars import draw_bars
from fwpolicy.report.plots.canvas import BLUE, GREY, INK, RED, add_legend, panels
from fwpolicy.steps import ESTIMATORS

_COLOURS = dict(zip(METHODS, (GREY, "#e69f00", "#009e73"), strict=True))
_SOURCES = {
    "paper": ("Theorem 6.3: the paper's recipe", "logistic policy"),
    "default": (f"Theorem 6.4: {DEFAULT}", "of all policies"),
}


def comparison(rows: pd.DataFrame, name: str) -> Figure:
    """Each method by each estimator at no cost, with the paper's numbers as dots."""
    figure, every = panels(len(REWARDS) * len(TOTALS), 2.5, across=len(TOTALS))
    printed = published()
    for axes, (objective, total) in zip(every, product(REWARDS, TOTALS), strict=True):
        ours, theirs = (
            table[(table.scenario == name) & (table.objective == objective) & (table.cost == 0)]
            for table in (rows, printed)
        )
        _draw_methods(axes, ours, theirs, total)
        if total == "harm":
            axes.axhline(ours.limit.mean(), color=RED, lw=1, label="our limit (mean)")
            axes.axhline(LIMITS[name], color=RED, lw=1, ls=":", label="the paper's limit")
        axes.set_title(f"{TOTALS[total]}, {objective}", loc="left", fontsize=10)
    figure.suptitle(f"{name}: people, at no cost (mean and standard error)", fontsize=11)
    add_legend(figure, columns=4)
    return figure


def _draw_methods(axes: Axes, ours: pd.DataFrame, theirs: pd.DataFrame, total: str) -> None:
    recipe = ours[ours.method.isin(METHODS)]
    bars = draw_bars(
        axes, recipe.assign(estimator=recipe.estimator.str.upper()), total, "estimator", _COLOURS
    )
    for method, own in bars.items():
        values = theirs[theirs.method == method].set_index("estimator")[total][list(ESTIMATORS)]
        centres = [bar.get_center()[0] for bar in own]
        axes.plot(centres, values, "o", color=INK, mfc="white", ms=4, label="the paper's number")
    default = ours[total][ours.method == DEFAULT]
    if len(default):
        label = f"{DEFAULT} (certified)"
        at = len(ESTIMATORS) - 0.2
        axes.bar(at, default.mean(), 0.28, yerr=default.sem(), color=BLUE, label=label)


def regret(rows: pd.DataFrame) -> Figure:
    """The size of the regret and of the estimate's error, with their fitted powers of n."""
    figure, every = panels(len(_SOURCES), 3.2)
    for axes, (source, (title, best)) in zip(every, _SOURCES.items(), strict=True):
        own = rows[rows.source == source]
        for column, label, colour in (("gain", "true", BLUE), ("estimate", "estimated", RED)):
            error = (own[column] - own.best).abs().groupby(own.rows).agg(["mean", "sem"])
            sizes = error.index.to_numpy()
            slope = np.polyfit(np.log(sizes), np.log(error["mean"]), 1)[0]
            text = f"{label} reward: slope {slope:.2f}"
            axes.errorbar(sizes, error["mean"], error["sem"], fmt="o-", color=colour, label=text)
        rate = error["mean"].iloc[0] * np.sqrt(sizes[0] / sizes)
        axes.loglog(sizes, rate, ":", color=INK, label="1/√n")
        axes.set_xticks(sizes, [f"{size:,.0f}" for size in sizes])
        axes.set_xticks([], minor=True)
        axes.set(xlabel="n", ylabel=f"Mean distance from the best {best}")
        axes.set_title(title, loc="left", fontsize=10)
        axes.legend(frameon=False, fontsize=9)
    return figure
