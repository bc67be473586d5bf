"""Gain against harm, along the path from treating nobody to the unconstrained rule."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fwpolicy.problem.criteria import GAIN, TREATED
from fwpolicy.report.plots.canvas import (
    BLUE,
    GREY,
    INK,
    PALE,
    RED,
    add_legend,
    arm_colour,
    given,
    label,
    panels,
)
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.wording import describe, factor


def frontier(result: ResultRecord) -> Figure:
    """Gain against each limited quantity, beside treating nobody, everybody and a random share."""
    figure, every = panels(len(result.limits), 4.4 if len(result.limits) == 1 else 3.6)
    for axes, (name, limit) in zip(every, result.limits.items(), strict=True):
        _draw(axes, result, name, factor(result, name), GAIN)
        axes.axvline(limit.maximum * factor(result, name), color=RED, ls="--", label="The limit")
        label(axes, describe(result, name), describe(result, GAIN))
    add_legend(figure)
    return figure


def path(result: ResultRecord) -> Figure:
    """Gain and each harm or cost, with their bounds, against the share treated."""
    names = [name for name in result.path if name != TREATED]
    figure, every = panels(len(names), 3.4)
    for axes, name in zip(every, names, strict=True):
        _draw(axes, result, TREATED, 1, name)
        if name in result.limits:
            most = result.limits[name].maximum * factor(result, name)
            axes.axhline(most, color=RED, ls="--", label="The limit")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        label(axes, "Share treated", describe(result, name))
    add_legend(figure)
    return figure


def _draw(axes: Axes, result: ResultRecord, across: str, x_scale: float, up: str) -> None:
    y_scale = factor(result, up)
    xs, ys = result.path[across] * x_scale, result.path[up] * y_scale
    x, y = xs[:, 0], ys[:, 0]
    _band(axes, x, ys, f"One-sided {100 * result.confidence:g}% bounds, each for one policy")

    reached = result.passed + 1 if result.certified else 1
    if reached > 1:
        axes.plot(x[:reached], y[:reached], color=BLUE, lw=2.2, label="Certified policies")
    if reached < len(x):
        axes.plot(x[reached - 1 :], y[reached - 1 :], color=BLUE, lw=0.9, label="Not certified")

    axes.plot([], [], color=GREY, ls=":", label="A random share")
    for arm, everyone in enumerate(result.everyone, start=1):
        end = everyone[across].estimate * x_scale, everyone[up].estimate * y_scale
        colour = arm_colour(arm)
        axes.plot([0, end[0]], [0, end[1]], color=colour, ls=":")
        axes.plot(*end, "s", color=colour, label=f"Everybody {given(result.policy.arms, arm)}")
    axes.plot(0, 0, "o", color=INK, mfc="white", ms=10, label="Nobody treated")

    at = result.chosen
    axes.plot(xs[at, 1:], [y[at]] * 2, "|-", color=INK, lw=1.2)
    axes.plot([x[at]] * 2, ys[at, 1:], "_-", color=INK, lw=1.2)
    axes.plot(x[at], y[at], "o", color=INK, label="The chosen policy, with its bounds")


def _band(axes: Axes, x: np.ndarray, table: np.ndarray, text: str) -> None:
    """One patch for each step, because an estimated harm can double back along the path."""
    lower, upper = (np.column_stack([x, table[:, side]]) for side in (1, 2))
    steps = np.stack([lower[:-1], lower[1:], upper[1:], upper[:-1]], axis=1)
    axes.add_collection(PolyCollection(list(steps), color=PALE, lw=0.5, label=text))
