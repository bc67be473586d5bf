"""Whom the policy treats, and which covariates decide that."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fwpolicy.report.people import without_drivers
from fwpolicy.report.plots.canvas import (
    BLUE,
    add_legend,
    arm_colour,
    blank,
    given,
    label,
    name_rows,
    panels,
)
from fwpolicy.report.records import ResultRecord
from fwpolicy.study.thresholds import percent

_MOST_DRIVERS = 12


def drivers(result: ResultRecord) -> Figure:
    """For each covariate, the share whose arm changes when it is taken from someone else."""
    top = dict(list(result.facts.diagnostics.drivers.items())[:_MOST_DRIVERS])
    if not top:
        return blank(without_drivers(result))
    figure, (axes,) = panels(1, 0.26 * len(top) + 0.2)
    axes.barh(range(len(top)), 100 * np.array(list(top.values())), color=BLUE, height=0.65)
    name_rows(axes, list(top))
    axes.xaxis.set_major_formatter("{x:.3g}%")
    draws = result.facts.diagnostics.draws
    by_lot = draws is not None and draws.drawn > 0
    label(
        axes, "Mean change in a person's chance" if by_lot else "Share of people whose arm changes"
    )
    return figure


def who_is_treated(result: ResultRecord) -> Figure:
    """The share given each arm, in groups of the covariates that matter most."""
    profiles = {name: groups for name, groups in result.facts.diagnostics.groups.items() if groups}
    if not profiles:
        return blank(without_drivers(result))
    figure, every = panels(len(profiles), 0.2 * max(map(len, profiles.values())) + 0.75)
    for axes, (name, groups) in zip(every, profiles.items(), strict=True):
        table = np.array(list(groups.values()))
        sizes, shares, rows = table[:, 0], table[:, 1:], range(len(groups))
        for arm in range(1, shares.shape[1]):
            text = f"Share {given(result.policy.arms, arm)}"
            start = shares[:, 1:arm].sum(axis=1)
            axes.barh(rows, shares[:, arm], 0.7, start, color=arm_colour(arm), label=text)
        name_rows(axes, [f"{g} ({percent(s)})" for g, s in zip(groups, sizes, strict=True)], 34)
        axes.set_xlim(0, 1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        label(axes, title=name)
    add_legend(figure)
    return figure
