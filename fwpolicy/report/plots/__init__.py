"""Each plot of the report, as a function from a result to a matplotlib figure.

None of them uses pyplot or changes a setting, and users' text is never read as mathematics.
"""

from fwpolicy.report.plots.checks import balance, calibration, overlap
from fwpolicy.report.plots.forest import groups
from fwpolicy.report.plots.incidence import incidence
from fwpolicy.report.plots.people import drivers, who_is_treated
from fwpolicy.report.plots.planning import plan
from fwpolicy.report.plots.sensitivity import confounding
from fwpolicy.report.plots.trade_off import frontier, path
from fwpolicy.report.tree_plot import plot_tree as tree

__all__ = [
    "balance",
    "calibration",
    "confounding",
    "drivers",
    "frontier",
    "groups",
    "incidence",
    "overlap",
    "path",
    "plan",
    "tree",
    "who_is_treated",
]
