"""Each group's estimates and bounds, beside the whole study's."""

from dataclasses import astuple

import numpy as np
from matplotlib.figure import Figure

from fwpolicy.problem.criteria import IN_ANY_GROUP
from fwpolicy.report.groups import measured, named
from fwpolicy.report.plots.canvas import (
    BLUE,
    GREY,
    RED,
    add_legend,
    blank,
    label,
    name_rows,
    panels,
)
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.wording import describe, factor


def groups(result: ResultRecord) -> Figure:
    """A forest plot of the gain and each harm within the groups."""
    shown, names = [own for own in result.by_group if own.estimates], measured(result)
    if not shown:
        return blank("There are no groups to show.")
    figure, every = panels(len(names), 0.26 * len(shown) + 0.9)
    band = f"One-sided {100 * result.confidence:g}% bounds"
    for i, (axes, name) in enumerate(zip(every, names, strict=True)):
        scale = factor(result, name)
        estimate, lower, upper = scale * np.array([astuple(own.estimates[name]) for own in shown]).T
        axes.axvline(0, color=GREY, lw=0.8)
        axes.axvline(scale * result.estimates[name].estimate, color=GREY, ls=":", label="Everyone")
        axes.hlines(range(len(shown)), lower, upper, color=BLUE, lw=1.2, label=band)
        axes.plot(estimate, range(len(shown)), "o", color=BLUE, ms=4.5)
        for limit, text in ((name + IN_ANY_GROUP, "any group"), (name, "the mean over everyone")):
            if limit in result.limits:
                most = scale * result.limits[limit].maximum
                axes.axvline(most, color=RED, ls="--", label=f"The limit on {text}")
                break
        name_rows(axes, [named(own.group) * (i % 2 == 0) for own in shown])
        label(axes, describe(result, name))
    add_legend(figure)
    return figure
