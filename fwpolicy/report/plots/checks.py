"""Whether the arms can be compared, and whether the models fit."""

import numpy as np
from matplotlib.figure import Figure

from fwpolicy.report.plots.canvas import (
    BLUE,
    GREY,
    INK,
    add_legend,
    given,
    label,
    name_rows,
    panels,
)
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.wording import column_name


def overlap(result: ResultRecord) -> Figure:
    """Histograms of the chance of each arm, among those who received it and those who did not."""
    counts = result.facts.diagnostics.overlap
    shown = [1] if len(counts) == 2 else range(len(counts))
    edges = np.linspace(0, 1, counts.shape[-1] + 1)
    figure, every = panels(len(shown), 2.2)
    for axes, arm in zip(every, shown, strict=True):
        axes.stairs(counts[arm, 0], edges, fill=True, color=BLUE, alpha=0.5, label="Received it")
        axes.stairs(counts[arm, 1], edges, color=INK, lw=1.2, label="Did not")
        axes.set_xlim(0, 1)
        label(axes, f"Chance of being {given(result.policy.arms, arm)}", "People")
    add_legend(figure)
    return figure


def balance(result: ResultRecord) -> Figure:
    """The least balanced covariates' gaps between the arms, before and after weighting."""
    gaps = result.facts.diagnostics.balance
    before, after = np.array(list(gaps.values())).T
    figure, (axes,) = panels(1, 0.22 * len(gaps) + 0.6)
    axes.plot(before, range(len(gaps)), "o", color=GREY, mfc="white", label="As observed")
    axes.plot(after, range(len(gaps)), "o", color=BLUE, ms=4.5, label="After weighting")
    axes.axvline(0.1, color=GREY, ls=":", label="The usual tolerance")
    axes.set_xlim(left=0)
    name_rows(axes, list(gaps))
    label(axes, "Gap from control, in standard deviations")
    add_legend(figure)
    return figure


def calibration(result: ResultRecord) -> Figure:
    """For the outcome and each adverse event, what was seen against held-out predictions."""
    tables = result.facts.diagnostics.calibration
    figure, every = panels(len(tables), 2.8)
    for axes, (name, table) in zip(every, tables.items(), strict=True):
        predicted, seen, error = table.T
        axes.errorbar(
            predicted, seen, 2 * error, fmt="o", ms=4, label="± 2 standard errors", c=BLUE
        )
        ends = [table[:, :2].min(), table[:, :2].max()] if len(table) else []
        axes.plot(ends, ends, color=GREY, ls=":", label="A calibrated model")
        label(axes, "Mean predicted", "Mean seen", column_name(result.facts, name) or name)
    add_legend(figure)
    return figure
