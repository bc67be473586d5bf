"""The paper's Figures 1 and 2, and regret against the number of rows."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from experiments import style
from experiments.no_harm.default import DEFAULT
from experiments.no_harm.optimisers import EXACT, MINIBATCH
from experiments.no_harm.outcomes import REWARDS
from experiments.no_harm.published import LIMITS, TOTALS, published
from experiments.no_harm.recipe import METHODS
from fwpolicy.steps import ESTIMATORS

_COLOURS = dict(zip(METHODS, ("#c4c4c4", style.ORANGE, style.SKY), strict=True))
_MARKS = {
    EXACT: {"marker": "D", "mfc": "white", "ms": 3.2, "mew": 0.7},
    MINIBATCH: {"marker": "o", "ms": 3},
}
_SOURCES = {
    "paper": ("The paper's recipe", "best logistic policy"),
    "default": (f"{DEFAULT}'s default", "best of all policies"),
}


def comparison(rows: pd.DataFrame, optimised: pd.DataFrame, name: str) -> Figure:
    """The paper's numbers at no cost as bars, and ours under two optimisers as points."""
    every_row = pd.concat([rows.assign(optimiser=EXACT), optimised[optimised.optimiser != EXACT]])
    draws = rows[rows.scenario == name].seed.nunique()
    study = (
        f"{name}, at no cost: not replicated. "
        f"Our points are means of {draws} realisations, ± 1 standard error"
    )
    figure, every = style.panels(len(REWARDS), len(TOTALS), 4.8, study)
    printed = published().assign(estimator=lambda table: table.estimator.str.upper())
    for axes, (objective, total) in zip(every.flat, product(REWARDS, TOTALS), strict=True):
        default, ours, theirs = (
            table[(table.scenario == name) & (table.objective == objective) & (table.cost == 0)]
            for table in (rows[rows.method == DEFAULT], every_row, printed)
        )
        _draw_methods(axes, ours, theirs, total)
        if len(default):
            mark = {"marker": "s", "ls": "", "color": style.BLUE, "elinewidth": 0.7}
            values, label = default[total], f"{DEFAULT}, certified"
            axes.errorbar(len(ESTIMATORS) - 0.3, values.mean(), values.sem(), label=label, **mark)
        if total == "harm":
            axes.axhline(LIMITS[name], color=style.RED, lw=0.8, ls="--", label="the paper's limit")
            axes.axhline(ours.limit.mean(), color=style.RED, lw=0.8, label="our mean limit")
        axes.set_title(TOTALS[total])
    for axes, objective in zip(every[:, 0], REWARDS, strict=True):
        axes.set_ylabel(f"people, {objective} reward")
    style.legend(figure, columns=4)
    return figure


def _draw_methods(axes: Axes, ours: pd.DataFrame, theirs: pd.DataFrame, total: str) -> None:
    for method, bars in style.draw_bars(axes, theirs, total, "estimator", _COLOURS).items():
        bars.set_label(f"the paper: {method}")
        centres = [bar.get_center()[0] for bar in bars]
        for optimiser, mark in _MARKS.items():
            own = ours[(ours.method == method) & (ours.optimiser == optimiser)]
            totals = own.groupby("estimator")[total].agg(["mean", "sem"]).reindex(ESTIMATORS)
            mean, error = totals.to_numpy().T
            look = {"color": style.INK, "ls": "", "elinewidth": 0.7} | mark
            axes.errorbar(centres, mean, error, label=f"ours: {optimiser}", **look)


def regret(rows: pd.DataFrame) -> Figure:
    """The size of the regret and of the estimate's error, with their fitted powers of n."""
    study = "The no-harm criterion on “binary”: means ± 1 standard error, with fitted slopes"
    figure, every = style.panels(1, len(_SOURCES), 3.0, study, sharey=True)
    for axes, (source, (title, best)) in zip(every, _SOURCES.items(), strict=True):
        own = rows[rows.source == source]
        for column, label, colour in (
            ("gain", "true", style.BLUE),
            ("estimate", "estimated", style.RED),
        ):
            error = (own[column] - own.best).abs().groupby(own.rows).agg(["mean", "sem"])
            sizes = error.index.to_numpy()
            slope = np.polyfit(np.log(sizes), np.log(error["mean"]), 1)[0]
            text = f"{label} reward, slope {slope:.2f}".replace("-", "−")
            axes.errorbar(sizes, error["mean"], error["sem"], fmt="o-", color=colour, label=text)
        rate = error["mean"].iloc[0] * np.sqrt(sizes[0] / sizes)
        axes.loglog(sizes, rate, ":", color=style.GREY, label="slope −0.5, as a guide")
        axes.set_xticks(sizes, [f"{size:,.0f}" for size in sizes])
        axes.set_xticks([], minor=True)
        axes.yaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_formatter=NullFormatter())
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set(xlabel="n", ylabel=f"distance from the {best}")
        axes.set_title(f"{title}, {own.seed.nunique()} draws at each n")
        axes.legend(loc="lower left")
    return figure
