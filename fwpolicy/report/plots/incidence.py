"""Events over time, under the policy and under control."""

from matplotlib.figure import Figure

from fwpolicy.report.plots.canvas import BLUE, GREY, add_legend, blank, label, panels
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.wording import column_name


def incidence(result: ResultRecord) -> Figure:
    """The cumulative incidence of each response that is a time to an event, up to its horizon."""
    curves = result.facts.incidence
    if not curves:
        return blank("No response of this fit is a time to an event.")
    figure, every = panels(len(curves), 2.8)
    for axes, (name, table) in zip(every, curves.items(), strict=True):
        time, control, policy = table.T
        axes.plot(time, 1000 * control, ".--", color=GREY, label="Under control")
        axes.plot(time, 1000 * policy, ".-", color=BLUE, label="Under the policy")
        if not len(table):
            words = "Withheld: an arm has one to four events."
            axes.text(0.5, 0.5, words, ha="center", transform=axes.transAxes)
            axes.set_yticks([])
        axes.set_xlim(0, 1.02 * result.facts.horizons[name].time)
        axes.set_ylim(bottom=0)
        label(axes, "Time", "Events so far, per 1,000", column_name(result.facts, name) or name)
    add_legend(figure)
    return figure
