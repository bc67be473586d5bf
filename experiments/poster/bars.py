"""Means over draws, as groups of bars."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.container import BarContainer


def draw_bars(
    axes: Axes, rows: pd.DataFrame, value: str, group: str, colours: Mapping[str, str]
) -> dict[str, BarContainer]:
    """One bar for each `group` and method, with one standard error either side."""
    groups = rows[group].unique()
    methods = [method for method in colours if (rows.method == method).any()]
    width = 0.84 / len(methods)
    bars = {}
    for i, method in enumerate(methods):
        own = rows[rows.method == method].groupby(group)[value].agg(["mean", "sem"]).loc[groups]
        at = np.arange(len(groups)) + (i - (len(methods) - 1) / 2) * width
        errors = own["sem"].fillna(0)
        bars[method] = axes.bar(
            at, own["mean"], width, yerr=errors, color=colours[method], label=method
        )
    axes.set_xticks(range(len(groups)), groups)
    return bars
