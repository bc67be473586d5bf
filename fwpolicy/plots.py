"""Each plot of the report, as a function from a result to a matplotlib figure."""

from fwpolicy.report.plots import *  # noqa: F403
from fwpolicy.report.plots import __all__ as __all__
