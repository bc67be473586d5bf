"""Gain against the limits, along the path from treating nobody to the unconstrained rule."""

import numpy as np
from matplotlib.axes import Axes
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
from fwpolicy.report.wording import describe, factor, unit

_FAR = 3


def frontier(result: ResultRecord) -> Figure:
    """Gain against the limit that each policy needs, beside nobody, everybody and the lotteries.

    A policy needs the largest upper bound so far on the path, which never doubles back as an
    estimate does. With no limit, this is `path`.
    """
    if not result.limits:
        return path(result)
    figure, every = panels(len(result.limits), 4.4 if len(result.limits) == 1 else 3.6)
    for axes, (name, limit) in zip(every, result.limits.items(), strict=True):
        scale = factor(result, name)
        needed = np.maximum.accumulate(result.path[name][:, 2]) * scale
        # Of policies that need the same limit, the walk would choose the last.
        shown = np.diff(needed, append=np.inf) > 0
        shown[[0, result.chosen, result.passed]] = True
        ends = [max(everyone[name].upper, 0) * scale for everyone in result.everyone]
        _draw(
            axes,
            result,
            GAIN,
            needed,
            np.flatnonzero(shown),
            ends,
            max(needed[-1], limit.maximum * scale),
        )
        axes.axvline(limit.maximum * scale, color=RED, ls="--", label="The limit")
        label(axes, f"Limit needed: {unit(result, name)}", describe(result, GAIN))
    add_legend(figure)
    return figure


def path(result: ResultRecord) -> Figure:
    """Gain and each harm or cost, with their bounds, against the share treated."""
    names, shares = [name for name in result.path if name != TREATED], result.path[TREATED][:, 0]
    figure, every = panels(len(names), 3.4)
    for axes, name in zip(every, names, strict=True):
        _draw(
            axes,
            result,
            name,
            shares,
            np.arange(len(shares)),
            [1.0] * len(result.everyone),
            shares.max() or 1,
        )
        if name in result.limits:
            most = result.limits[name].maximum * factor(result, name)
            axes.axhline(most, color=RED, ls="--", label="The limit")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        label(axes, "Share treated", describe(result, name))
    add_legend(figure)
    return figure


def _draw(
    axes: Axes,
    result: ResultRecord,
    name: str,
    x: np.ndarray,
    shown: np.ndarray,
    ends: list[float],
    reach: float,
) -> None:
    """One estimate for the `shown` policies at their `x`, and for everybody at the `ends`.

    An end far beyond the policies' `reach` would crowd them, so it is only pointed to.
    """
    scale = factor(result, name)
    y, lower, upper = result.path[name].T * scale
    band = f"One-sided {100 * result.confidence:g}% bounds"
    axes.fill_between(x[shown], lower[shown], upper[shown], color=PALE, label=band)

    last = result.passed if result.certified else 0
    within, beyond = shown[shown <= last], shown[shown >= last]
    if len(within) > 1:
        text = "Certified policies" if result.limits else "Policies"
        axes.plot(x[within], y[within], color=BLUE, lw=2.2, label=text)
    if len(beyond) > 1:
        axes.plot(x[beyond], y[beyond], color=BLUE, lw=0.9, label="Not certified")

    axes.plot([], [], color=GREY, ls=":", label="Lotteries")
    for arm, (end, everyone) in enumerate(zip(ends, result.everyone, strict=True), start=1):
        height, colour = everyone[name].estimate * scale, arm_colour(arm)
        whom, marker = given(result.policy.arms, arm), "s"
        text = f"Everybody {whom}"
        if end > _FAR * reach:
            end, height = 1.25 * reach, height * 1.25 * reach / end
            marker, text = ">", f"Towards everybody {whom}"
        axes.plot([0, end], [0, height], color=colour, ls=":")
        axes.plot(end, height, marker, color=colour, label=text)
    axes.plot(0, 0, "o", color=INK, mfc="white", ms=10, label="Nobody treated")

    at = result.chosen
    axes.plot([x[at]] * 2, [lower[at], upper[at]], "_-", color=INK, lw=1.2)
    axes.plot(x[at], y[at], "o", color=INK, label="The chosen policy")
